#!/usr/bin/env bash
# sbatch --ntasks 64 --time 12:00:00 nestling.sbatch RUN_FILE COMMAND...
#
# Starts a service on the job's first node and one worker in each task, and does the run.
# Shortly before its time is up, the job saves the run and requeues itself.
# The results go to run.out for run.yaml, and the service's data to run.service.
#
# NESTLING_SLURM  holds what your jobs share with Prometheus; ~/.config/nestling/slurm
# NESTLING_HOST   is the name by which the other nodes reach this one, and the only one listened on
#
#SBATCH --job-name=nestling
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append
set -euo pipefail
[ $# -ge 2 ] || { echo "usage: sbatch nestling.sbatch RUN_FILE COMMAND..." >&2 && exit 2; }
run_file=$1
shift
data=${run_file%.*}.service
shared=${NESTLING_SLURM:-$HOME/.config/nestling/slurm}
host=${NESTLING_HOST:-$(hostname)}
target=$shared/targets/$SLURM_JOB_ID.json
(umask 077 && mkdir -p "$data" "$shared/targets")

# Taken first, so that a second job for the same run changes nothing.
exec 8>"$data/job.lock"
flock --nonblock 8 || { echo "Another job is using $data." >&2 && exit 1; }

# The certificate is made at each start, since a requeued job may land on another node.
new_key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes)
(
  flock 9
  [ -s "$shared/ca.pem" ] || openssl req -x509 "${new_key[@]}" -subj "/CN=nestling authority" -days 3650 \
    -keyout "$shared/ca.key" -out "$shared/ca.pem"
) 9>"$shared/ca.lock"
openssl req "${new_key[@]}" -subj /CN=nestling -keyout "$data/server.key" |
  openssl x509 -req -CA "$shared/ca.pem" -CAkey "$shared/ca.key" -set_serial "0x$(openssl rand -hex 16)" -days 365 \
    -extfile <(printf 'subjectAltName=DNS:%s\nextendedKeyUsage=serverAuth\n' "$host") -out "$data/server.pem"
nestling token create workers --role worker --data "$data" --file "$data/workers.token"
nestling token create prometheus --role metrics --data "$data" --file "$shared/prometheus.token"

# The service stops first, so that it stores the calls that are about to end.
stop() {
  rm -f "$target"
  for process in ${client-} ${server-} ${workers-}; do
    kill "$process" 2>/dev/null || true
    wait "$process" || true
  done
  unset client server workers
}
trap stop EXIT
trap 'exit 143' TERM
trap 'stop; scontrol requeue "$SLURM_JOB_ID"; exit' USR1

: >"$data/serve.log"
nestling serve --data "$data" --listen "${NESTLING_HOST-}:0" --http "${NESTLING_HOST-}:0" --drain 45s \
  --tls-cert "$data/server.pem" --tls-key "$data/server.key" 2>>"$data/serve.log" &
server=$!
until grep -q ' url=' "$data/serve.log"; do
  kill -0 "$server" 2>/dev/null || { cat "$data/serve.log" >&2 && exit 1; }
  sleep 1
done
port_of() { sed -n "s/.*msg=.\?serving.* $1=[^ ]*:\([0-9]*\).*/\1/p" "$data/serve.log"; }
connect=(--server "$host:$(port_of address)" --tls-ca "$shared/ca.pem")
echo "The page is at https://$host:$(port_of url), and clients connect with ${connect[*]}"
printf '[{"targets": ["%s"], "labels": {"instance": "slurm-%s"}}]\n' "$host:$(port_of url)" "$SLURM_JOB_ID" >"$target.new"
mv "$target.new" "$target"

srun --kill-on-bad-exit=0 --wait=0 --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" \
  nestling worker "${connect[@]}" --pool job --token-file "$data/workers.token" --wait 5m -- "$@" &
workers=$!
nestling run "$run_file" "${connect[@]}" --pool job &
client=$!

# Without the service or any worker, the run would wait until the job's time is up.
while kill -0 "$client" 2>/dev/null; do
  kill -0 "$server" 2>/dev/null || { echo "The service has ended; see $data/serve.log." >&2 && exit 1; }
  kill -0 "$workers" 2>/dev/null || { echo "Every worker has ended." >&2 && exit 1; }
  sleep 1
done
wait "$client"

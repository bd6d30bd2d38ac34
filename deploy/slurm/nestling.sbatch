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
log=$data/serve-$SLURM_JOB_ID.log
tls=$(mktemp -d)

# The service stops first, so that it stores the calls that are about to end.
stop() {
  rm -rf "$target" "$tls" "$log"
  for process in ${client-} ${server-} ${workers-}; do
    kill "$process" 2>/dev/null || true
    wait "$process" || true
  done
  unset client server workers
}
trap stop EXIT
trap 'exit 143' TERM
trap 'stop; scontrol requeue "$SLURM_JOB_ID"; exit' USR1

# The certificate is made at each start, since a requeued job may land on another node.
nestling certificate "$shared" "$tls" "$host"

# The service locks its folder, even between nodes. Until it has, this job changes no file of the run's.
: >"$log"
nestling serve --data "$data" --listen "${NESTLING_HOST-}:0" --http "${NESTLING_HOST-}:0" --drain 45s \
  --tls-cert "$tls/server.pem" --tls-key "$tls/server.key" 2>>"$log" &
server=$!
until grep -q ' url=' "$log"; do
  kill -0 "$server" 2>/dev/null || { cat "$log" >&2 && exit 1; }
  sleep 1
done
mv "$log" "$data/serve.log"
nestling token sync workers --role worker --data "$data" --file "$data/workers.token"
nestling token sync prometheus --role metrics --data "$data" --file "$shared/prometheus.token"
port_of() { sed -n "s/.*msg=.\?serving.* $1=[^ ]*:\([0-9]*\).*/\1/p" "$data/serve.log"; }
connect=(--server "$host:$(port_of address)" --tls-ca "$shared/ca.pem")
echo "The page is at https://$host:$(port_of url), and clients connect with ${connect[*]}"
printf '[{"targets": ["%s"], "labels": {"instance": "slurm-%s"}}]\n' "$host:$(port_of url)" "$SLURM_JOB_ID" >"$target.new"
mv "$target.new" "$target"

srun --kill-on-bad-exit=0 --wait=0 --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" \
  nestling worker "${connect[@]}" --pool job --token-file "$data/workers.token" --wait 5m --drain 45s -- "$@" &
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

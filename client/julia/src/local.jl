"""
    run(log_like, params; out, threads = 1, processes, settings...) -> Result

Computes the evidence and the posterior. `log_like` gets a vector of the sampled and fixed values, in
the order of `params`, and returns ln L, or `(ln L, derived values)`. `-Inf` excludes a point.

    Nestling.run(log_like, (a = (0, 1), b = (dist = "norm", loc = 0, scale = 2), c = 0.5, d = :derived))

- `named = true` gives `log_like` a named tuple instead, in which a parameter with a `shape` is one vector.
- `gradient = true`: `log_like` returns last, in a tuple, the derivatives of ln L by all that it gets.
- `out`: the output folder, by default a new temporary one. If it holds a run, that run is resumed.
- `threads`: how many calls to make at once. `log_like` has then to be thread-safe.
- `processes`: the ids of Distributed workers to make the calls on, such as `workers()`.
- `on_failure = :exclude` makes an exception exclude its point. Otherwise the run stops, and
  throws it as a `CapturedException`.
- `id`: the version of the code and data. A run is not resumed under another.
- `server`: the address of a service to hold the run. The calls are still made here, in a private pool.
  `token_file`, `tls_ca`, `tls_cert`, `tls_key` and `plaintext` go with it.
- `progress = false` prints nothing. `parallel`, `max_time` and `retry_failed` are as on the command line.
- Other settings are the run file's: `name`, `seed`, `method`, `target = (ess = 5000,)`, `guesses = (x = [1.5, 4],)`, `max_calls`, `cost`, ...
"""
function run(log_like, params; named::Bool = false, gradient::Bool = false, out = nothing, threads::Integer = 1, processes = nothing,
             on_failure = nothing, id = nothing, progress::Bool = true, parallel = nothing, max_time = nothing, retry_failed = nothing, server = nothing,
             token_file = nothing, tls_ca = nothing, tls_cert = nothing, tls_key = nothing, plaintext = nothing, settings...)
    nestling = binary()
    remote = flags(; server, token_file, tls_ca, tls_cert, tls_key, plaintext)
    lent = slots(Likelihood(named ? by_name(log_like, params) : log_like, lowercase(string(on_failure)) != "exclude", gradient), threads, processes)
    temporary, out = out === nothing, output_folder(out)
    parent_fingerprint, parent_name = fingerprint(log_like), name_source(log_like)
    return mktempdir() do scratch
        samples = joinpath(scratch, "samples.packed")
        place = server === nothing ? [remote; flags(; parent_samples = samples, parent_temporary = temporary)] : remote
        status = host(lent; names = nothing, id, progress) do folder, relay
            file = write_run_file(folder, params, (command = [nestling; relay],); on_failure, settings...)
            Child(`$nestling run $(flags(; out, workers = length(lent), parallel, max_time, retry_failed, parent_fingerprint, parent_name)) $place`, `$file`)
        end
        status == 4 && throw(Stopped(out))
        server === nothing || return load(out)
        summary = parse_json(read(joinpath(out, "result.json"), String))
        return Result(summary, unpack_tables(summary, samples), out; temporary)
    end
end

"""
    serve(log_like; names, id)
    serve(log_like; listen = "127.0.0.1:7001", threads = 1, processes, names, id, flags...)
    serve(log_like; server = "head:7433", pool = "cmb", threads = 1, processes, names, id, flags...)

Makes `log_like`, a function as for [`run`](@ref), a worker until it is interrupted. The first form speaks
the line protocol, for a script that a run file names as its `command`. The second waits for runs to
call it, and the third dials in to a pool. An exception is a failed call, whose message has its stack.

`names` lists the parameters in the order that `log_like` wants them, and `gradient` is as for `run`. Other keywords are flags of
`nestling worker`, such as `token_file`, `tls_ca` and `plaintext = true`.
"""
function serve(log_like; gradient::Bool = false, names = nothing, id = nothing, threads::Integer = 1, processes = nothing, settings...)
    if isempty(settings)
        threads == 1 && processes === nothing ||
            throw(ArgumentError("threads and processes need listen or server; for a command, use nestling run --workers"))
        serve_standard_input(log_like, gradient, names, id)
        return
    end
    nestling = binary()
    lent = slots(Likelihood(log_like, false, gradient), threads, processes)
    host(lent; names, id, progress = true) do _, relay
        Child(`$nestling worker $(flags(; workers = length(lent), settings...))`, `$nestling $relay`; stdout = nothing)
    end
    return
end

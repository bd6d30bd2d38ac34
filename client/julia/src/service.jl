"""
    Job(server, id; out, token_file, tls_ca, tls_cert, tls_key, plaintext)

A run on a service. [`submit`](@ref) gives one; make it yourself to watch a run from another session.
The run's name will do for `id`.
"""
struct Job
    server::String
    id::String
    folder::String
    security::Vector{String}
end

Job(server, id; out = nothing, token_file = nothing, tls_ca = nothing, tls_cert = nothing, tls_key = nothing, plaintext = nothing) =
    Job(server, id, output_folder(out), flags(; token_file, tls_ca, tls_cert, tls_key, plaintext))

"""
    submit(server, params; pool, out, token_file, tls_ca, tls_cert, tls_key, plaintext, settings...) -> Job

Starts a run on the `nestling serve` at `server`, with the workers of `pool`, and returns at once.
`params` and the settings are as for [`run`](@ref). With the `out` of an earlier job, it resumes or extends that.
"""
function submit(server, params; pool, out = nothing, token_file = nothing, tls_ca = nothing, tls_cert = nothing, tls_key = nothing,
                plaintext = nothing, parallel = nothing, retry_failed = nothing, settings...)
    out, security = output_folder(out), flags(; token_file, tls_ca, tls_cert, tls_key, plaintext)
    mktempdir() do folder
        file = write_run_file(folder, params, (; pool); settings...)
        child = Child(`$(binary()) run $(flags(; server, out, parallel, retry_failed, parent_name = name_source())) $security`, `$file`)
        follow(child; progress = false, until = r"^nestling: watching run ")
    end
    return Job(server, readchomp(joinpath(out, "remote-id")), out, security)
end

"""
    watch(job; progress = true) -> Result

Shows a job's progress until it ends, fetches its files into its folder, and reads them.
Ctrl-C ends the watching, and leaves the run going.
"""
function watch(job::Job; progress::Bool = true)
    child = Child(`$(binary()) watch $(flags(; job.server, out = job.folder)) $(job.security)`, `$(job.id)`)
    follow(child; progress) == 4 && throw(Stopped(job.folder))
    return load(job.folder)
end

"Stops a job. The service keeps its calls."
function cancel(job::Job)
    follow(Child(`$(binary()) cancel $(flags(; job.server)) $(job.security)`, `$(job.id)`); progress = false)
    return
end

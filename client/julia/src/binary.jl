"nestling refused its input (`status` 2) or failed (`status` 1). `message` has its words."
struct Failure <: Exception
    status::Int
    message::String
end

Base.showerror(io::IO, failure::Failure) = print(io, "nestling: ", failure.message)

"The run was stopped before its end. Its calls are kept, and `out = folder` resumes it."
struct Stopped <: Exception
    folder::String
end

Base.showerror(io::IO, stop::Stopped) = print(io, "the run was stopped; to resume it, repeat the call with out = ", repr(stop.folder))

const REMEDY = "Run `go install ./cmd/nestling` in a clone of the nestling that this package came from, " *
               "then put the binary on PATH or set NESTLING_BINARY to its path."

"The path of the `nestling` binary: `NESTLING_BINARY`, else on `PATH`, else where `go install` puts it."
function binary()
    named = get(ENV, "NESTLING_BINARY", "")
    gopath = first(split(get(ENV, "GOPATH", joinpath(homedir(), "go")), ':'))
    places = isempty(named) ? ["nestling", joinpath(get(ENV, "GOBIN", joinpath(gopath, "bin")), "nestling")] : [named]
    for place in places
        path = Sys.which(place)
        path === nothing || return check_version(abspath(path))
    end
    error(isempty(named) ? "cannot find the nestling binary. " : "NESTLING_BINARY is $(repr(named)), which is not a program. ", REMEDY)
end

function check_version(path)
    said = readchomp(pipeline(ignorestatus(`$path version`); stdin = devnull, stderr = devnull))
    ours = pkgversion(Nestling)
    found = match(r"^nestling (?:\(devel\)|v(\d+)\.(\d+)\.)", said)
    found === nothing && error("$path is not the nestling binary: asked for its version, it said $(repr(first(said, 80))). ", REMEDY)
    # A build from a clone with no release behind it has no number to compare.
    series = found[1] === nothing ? (0, 0) : parse.(Int, (found[1], found[2]))
    if !(series in ((0, 0), (ours.major, ours.minor)))
        error("$path is $said, but this package needs $(ours.major).$(ours.minor). ", REMEDY)
    end
    return path
end

"Turns `max_time = 90` into `--max-time=90`, leaving out what is `nothing`."
flags(; settings...) = String["--$(replace(string(name), '_' => '-'))=$value" for (name, value) in settings if value !== nothing]

"A running binary. It stops, saving its run, when its input closes, as it does however Julia ends."
struct Child
    process::Base.Process
    messages::Pipe
end

function Child(command::Cmd, operands::Cmd = ``; stdout = devnull)
    messages = Pipe()
    process = open(pipeline(`$command --tethered -- $operands`; stdout = something(stdout, messages), stderr = messages), "w")
    close(messages.in)
    return Child(process, messages)
end

# Where a fault is in a run file says nothing to a user who never saw the file.
const RUN_FILE_PLACE = r"^.*/run\.yaml: (line \d+: )?"

stop(child::Child) = close(child.process.in)

"Waits for the binary to end, or stops it after the message `until`. Returns its exit status, or throws a `Failure`."
function follow(child::Child; progress::Bool, until::Union{Regex,Nothing} = nothing)
    last_message = String[]
    try
        for line in eachline(child.messages)
            progress && println(stderr, line)
            startswith(line, "nestling: ") && empty!(last_message)
            push!(last_message, chopprefix(line, "nestling: "))
            until !== nothing && occursin(until, line) && break
        end
    finally
        stop(child)
        close(child.messages)
        wait(child.process)
    end
    status, signal = child.process.exitcode, child.process.termsignal
    signal == 0 || throw(Failure(1, "the binary was ended by signal $signal"))
    status in (0, 3, 4) || throw(Failure(status, replace(join(last_message, '\n'), RUN_FILE_PLACE => "")))
    return status
end

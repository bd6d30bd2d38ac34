# A host lends the user's Julia function to the binary. For each slot the binary starts
# "nestling relay", which joins its pipes to a socket here, in a folder that only this
# user can enter. So nothing that the function prints can reach the channel.

mutable struct Host
    const greeting::String
    const threaded::Bool
    const free::Channel{Any}  # Slots: a Likelihood, or a Remote.
    const child::Child
    const ended::Base.Event
    living::Int
    answered::Bool
    exception::Any
end

function slots(likelihood, threads, processes)
    threads >= 1 || throw(ArgumentError("threads is $threads, and has to be at least 1"))
    if processes === nothing
        threads <= Threads.nthreads() ||
            throw(ArgumentError("threads is $threads, but Julia has $(Threads.nthreads()); start it with --threads=$threads"))
        return Any[likelihood for _ in 1:threads]
    end
    if !(processes isa AbstractVector) || isempty(processes) || threads > 1
        throw(ArgumentError("processes takes the ids that Distributed.workers() gives, and no threads beside it"))
    end
    asyncmap(id -> Distributed.remotecall_fetch(Core.eval, id, Main, :(Base.require($(Base.PkgId(Nestling))); nothing)), processes)
    referee = Referee(likelihood, length(unique(processes)))
    return Any[Remote(lend(likelihood, id), referee) for id in unique(processes)]
end

function lend(likelihood, id)
    try
        return Distributed.remotecall_wait(identity, id, likelihood)
    catch exception
        exception isa Distributed.RemoteException || rethrow()
        throw(ArgumentError("process $id cannot load the likelihood; define it, and load its packages, with @everywhere"))
    end
end

# All reading and writing stays on the caller's thread, as threads that share Julia's event loop
# crawl on a busy machine. A lone slot computes there too, where Ctrl-C can interrupt it.
evaluate(likelihood::Likelihood, requests, threaded) =
    threaded ? fetch(Threads.@spawn answer(likelihood, requests)) : answer(likelihood, requests)
evaluate(remote::Remote, requests, _) = answer(remote, requests)

"Runs the binary that `launch(folder, relay_command)` starts, answers its points, and returns its exit status."
function host(launch, slots; names, id, progress)
    # The path of a socket may have about 100 bytes.
    mktempdir(sizeof(tempdir()) <= 64 ? tempdir() : "/tmp"; prefix = "nestling-") do folder
        socket = joinpath(folder, "socket")
        server = Sockets.listen(socket)
        try
            free = Channel{Any}(length(slots))
            foreach(slot -> put!(free, slot), slots)
            threaded = length(slots) > 1 && first(slots) isa Likelihood
            h = Host(greeting(names, id), threaded, free, launch(folder, ["relay", socket]), Base.Event(), length(slots), false, nothing)
            @async guarded(() -> admit(h, server), h)
            status = try
                follow(h.child; progress)
            finally
                notify(h.ended)
            end
            h.exception === nothing || throw(h.exception)
            return status
        finally
            close(server)
        end
    end
end

cause(exception) = exception
cause(exception::Distributed.RemoteException) = exception.captured
cause(exception::TaskFailedException) = exception.task.exception

"Stops the binary at an exception, and keeps that for the caller. Ctrl-C may land in any task."
function guarded(work, h::Host)
    try
        work()
    catch exception
        exception isa Base.IOError && return # The binary has closed a connection, or ended.
        h.exception = something(h.exception, cause(exception))
        stop(h.child)
        wait(h.ended) # Hanging up sooner would count as a crash.
    end
end

function admit(h::Host, server)
    while true
        connection = Sockets.accept(server)
        @async try
            guarded(() -> attend(h, connection), h)
        finally
            close(connection)
        end
    end
end

function attend(h::Host, connection)
    # A call that outlived its timeout still has its slot. The relay is then started again later,
    # but only if it has worked before.
    timedwait(() -> isready(h.free), h.answered ? 0.1 : 30; pollint = 0.01) === :ok || return
    slot = take!(h.free)
    try
        write(connection, h.greeting)
        partial = ""
        while !eof(connection)
            requests = split(partial * String(readavailable(connection)), '\n')
            partial = pop!(requests)
            isempty(requests) && continue
            write(connection, evaluate(slot, String.(requests), h.threaded))
            h.answered = true
        end
    catch exception
        exception isa Distributed.ProcessExitedException || rethrow()
        slot = nothing
        (h.living -= 1) > 0 || error("every process that computed the likelihood has ended")
    finally
        slot === nothing || h.exception !== nothing || put!(h.free, slot)
    end
end

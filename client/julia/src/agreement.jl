# Another process has its own globals and its own definitions, so it may compute another likelihood. At a few of
# the run's points the caller repeats a call that a process has survived, before the run gets the answer.

# Calls are compared whenever their count has grown by a factor. Later it is smaller, so that the last are in the posterior.
const EARLY_GROWTH, EARLY_CALLS, GROWTH = 8, 512, 2
const SLOW_SECONDS, SLOW_CALLS = 0.2, 64    # After the first value, slow calls are not compared until there are this many.
const TRIES = 8                             # Each side makes a call this often before a difference is believed.
const NOISE_MARGIN = 6                      # Times the range of the repeated values.

"The caller's own function, and how far the comparison has come."
mutable struct Referee
    const own::Likelihood
    const processes::Int
    calls::Int
    due::Int
    runs_here::Bool
    best::Union{Nothing,Pair{String,Vector{Float64}}}
end

Referee(likelihood, processes) = Referee(Likelihood(likelihood.log_like, false, likelihood.gradient), processes, 0, 1, false, nothing)

"A likelihood on another process."
struct Remote
    held::Distributed.Future
    referee::Referee
end

"ln L and the derived values. A failed call has only a NaN."
function reply_values(reply)
    line = only(value_lines(reply))
    return startswith(line, "@lnL ") ? [parse(Float64, word) for word in split(line)[2:end]] : [NaN]
end

value_lines(replies) = filter(!startswith("@grad "), split(replies, '\n'; keepempty = false))
has_value(values) = -1e30 < values[1] < Inf

call_remotely(remote::Remote, requests) =
    Distributed.remotecall_fetch(answer_with_precision, remote.held.where, remote.held, requests, precision(BigFloat))

"Also gives the time of the calls."
answer_with_precision(held, requests, bits) = setprecision(() -> (@timed answer(held, requests))[(:value, :time)], BigFloat, bits)

"The binary compares the processes with each other, so any of them can stand for all."
function answer(remote::Remote, requests::Vector)
    replies, seconds = call_remotely(remote, requests)
    r, calls = remote.referee, requests .=> reply_values.(value_lines(replies))
    had_value = r.best !== nothing
    for call in calls
        has_value(call[2]) && (r.best === nothing || call[2][1] > r.best[2][1]) && (r.best = call)
    end
    r.calls += length(calls)
    is_due = r.calls >= r.due
    is_due && (r.due = (r.calls < EARLY_CALLS * r.processes ? EARLY_GROWTH : GROWTH) * max(r.calls, r.processes))
    slow = seconds > SLOW_SECONDS * length(calls)
    if r.best !== nothing && !had_value
        compare(remote, r.best...)
    elseif is_due && !(slow && r.calls < SLOW_CALLS * r.processes)
        valueless = Iterators.take(Iterators.filter(call -> !has_value(call[2]), calls), 1)
        for call in [r.best; slow ? nothing : last(calls); valueless...]
            call === nothing || compare(remote, call...)
        end
    end
    return replies
end

"Throws at a difference that noise does not explain."
function compare(remote::Remote, request, values)
    r = remote.referee
    reply = answer(r.own, request)
    # Perhaps only the other processes have its data or its hardware.
    startswith(reply, "@error") && !r.runs_here && return
    ours, theirs = [reply_values(reply)], [values]
    r.runs_here |= has_value(ours[1])
    for repeat in 1:TRIES-1
        column = difference(ours, theirs)
        column === nothing && return
        again = nudged(request, isodd(repeat) ? repeat : 0)
        push!(ours, reply_values(answer(r.own, again)))
        push!(theirs, reply_values(call_remotely(remote, [again]).value))
    end
    column = difference(ours, theirs)
    column === nothing && return
    name = column == 1 ? "ln L" : "derived value $(column - 1)"
    throw(ArgumentError("the processes compute another likelihood than this one: at $(strip(request)), $name is " *
                        "$(ours[1][column]) here, but $(values[column]) on process $(remote.held.where). " *
                        "Define the function, and set every global that it uses, with @everywhere"))
end

"Changes the last digits, so that a cache cannot hide the noise."
nudged(request, steps) = join((isinteger(x) ? x : nextfloat(x, steps) for x in parse.(Float64, split(request))), ' ')

"The first column in which two sets of repeated calls differ by more than their noise, or nothing."
function difference(ours, theirs)
    shared = intersect(has_value.(ours), has_value.(theirs))
    isempty(shared) && return 1
    false in shared && return nothing
    ours, theirs = filter(has_value, ours), filter(has_value, theirs)
    return findfirst(1:minimum(length, [ours; theirs])) do column
        here, there = getindex.(ours, column), getindex.(theirs, column)
        all(isfinite, [here; there]) || return isdisjoint(isfinite.(here), isfinite.(there))
        # A derived whole number may be a label, such as the process's id.
        column > 1 && isinteger(here[1]) && isinteger(there[1]) && return false
        # The order of a sum changes with the number of threads, which shows most in single precision.
        relative = column > 1 ? 1e-3 : all(x -> x == Float32(x), [here; there]) ? 1e-4 : 1e-6
        noise = max(maximum(here) - minimum(here), maximum(there) - minimum(there))
        abs(here[1] - there[1]) > (column == 1 ? 1e-3 : 0) + relative * abs(here[1]) + NOISE_MARGIN * noise
    end
end

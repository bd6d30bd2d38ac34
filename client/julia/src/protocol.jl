# The line protocol: a line of numbers in, "@lnL VALUE DERIVED..." or "@error MESSAGE" out.

struct Likelihood
    log_like::Any
    throws::Bool # An exception ends the run, instead of failing one call.
    gradient::Bool # It returns that last.
end

one_line(text) = replace(strip(text), r"\s*[\r\n]\s*" => " ")

function greeting(names, id)
    lines = ["@exact\n", "@ready\n"]
    id === nothing || pushfirst!(lines, "@id " * one_line(string(id)) * "\n")
    names === nothing || pushfirst!(lines, "@params " * one_line(join(names, ' ')) * "\n")
    return join(lines)
end

numbers(value::Real) = string(Float64(value))
numbers((value, derived)::Tuple{Real,Any}) = join([numbers(value); [numbers(x) for x in Iterators.flatten(derived)]], ' ')
numbers(value) = throw(ArgumentError("the likelihood returned a $(typeof(value)); return ln L, or (ln L, derived values)"))

value_line(value) = "@lnL " * numbers(value) * "\n"

function gradient_lines(value)
    value isa Real && !(value > -1e30) && return value_line(value)
    value isa Tuple && length(value) in (2, 3) ||
        throw(ArgumentError("with gradient = true, return (ln L, gradient) or (ln L, derived values, gradient)"))
    slopes = join((numbers(x) for x in Iterators.flatten(last(value))), ' ')
    return "@grad " * slopes * "\n" * value_line(length(value) == 2 ? value[1] : value[1:2])
end

function answer(likelihood::Likelihood, request::AbstractString)
    try
        value = likelihood.log_like([parse(Float64, word) for word in eachsplit(request)])
        return likelihood.gradient ? gradient_lines(value) : value_line(value)
    catch exception
        exception isa InterruptException && rethrow()
        likelihood.throws && throw(CapturedException(exception, catch_backtrace()))
        return "@error " * describe(exception, catch_backtrace()) * "\n"
    end
end

answer(likelihood::Likelihood, requests::Vector) = join(answer(likelihood, request) for request in requests)
answer(held::Distributed.Future, requests::Vector) = answer(fetch(held)::Likelihood, requests)

"An exception and the likelihood's part of its stack, on one line."
function describe(exception, backtrace)
    frames = Iterators.takewhile(frame -> string(frame.file) != @__FILE__, stacktrace(backtrace))
    places = ["$(frame.func) at $(frame.file):$(frame.line)" for frame in Iterators.take(frames, 30)]
    return one_line(sprint(showerror, exception) * (isempty(places) ? "" : " | in " * join(places, ", from ")))
end

function serve_standard_input(log_like, gradient, names, id)
    # The answers keep the real standard output. Whatever else prints, Julia or C, reaches the log.
    flush(stdout)
    Libc.flush_cstdio()
    channel = fdio(Base.cconvert(Cint, Libc.dup(RawFD(1))), true)
    likelihood = Likelihood(log_like, false, gradient)
    redirect_stdout(stderr)
    print(channel, greeting(names, id))
    flush(channel)
    for request in eachline(stdin)
        reply = answer(likelihood, request)
        Libc.flush_cstdio()
        print(channel, reply)
        flush(channel)
    end
    close(channel)
end

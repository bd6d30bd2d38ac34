const PARAMETER_KEYS = (:prior, :value, :derived)

const VECTOR_KEYS = (:shape, :sorted)

# A bare distribution is short for (prior = distribution,).
function parameter(entry::NamedTuple)
    any(in(PARAMETER_KEYS), keys(entry)) && return entry
    outer = entry[filter(in(VECTOR_KEYS), keys(entry))]
    return (; outer..., prior = Base.structdiff(entry, outer))
end
parameter(entry::Symbol) = entry === :derived ? (derived = true,) : entry
parameter(entry::AbstractRange) = throw(ArgumentError("write a flat prior as (min, max), not as the range $entry"))
parameter(entry) = entry

named(params::NamedTuple) = pairs(params)
named(params::AbstractVector{<:Pair}) = params
named(params) = throw(ArgumentError("params is a $(typeof(params)); its order counts, so give a named tuple, " *
                                    "such as (a = (0, 1), b = (0, 1)), or a vector of pairs"))

"A function of a named tuple of numbers and vectors, as a function of all their values."
struct ByName{F,P<:NamedTuple}
    log_like::F
    places::P
end

function by_name(log_like, params)
    places, count = Pair{Symbol,Any}[], 0
    for (name, given) in named(params)
        entry = parameter(given)
        fields = entry isa Union{NamedTuple,AbstractDict} ? Dict(Symbol(key) => value for (key, value) in pairs(entry)) : Dict(:value => entry)
        haskey(fields, :prior) || haskey(fields, :value) || continue
        shape = get(fields, :shape, nothing)
        push!(places, Symbol(name) => shape isa Integer ? (count+1:count+shape) : count + 1)
        count = last(last(places).second)
    end
    return ByName(log_like, NamedTuple(places))
end

(f::ByName)(values) = f.log_like(map(place -> values[place], f.places))

"Writes a run file into `folder`, and returns its path. The binary checks it."
function write_run_file(folder, params, source; on_failure = nothing, timeout = nothing, cost = nothing, settings...)
    given(fields) = [name => value for (name, value) in pairs(fields) if value !== nothing]
    path = joinpath(folder, "run.yaml")
    open(path, "w") do file
        println(file, "params: ", json_object(name => parameter(entry) for (name, entry) in named(params)))
        println(file, "likelihood: ", json_object(given((; source..., on_failure, timeout, cost))))
        for (name, value) in given(settings)
            println(file, name, ": ", json(absolute(name, value)))
        end
    end
    return path
end

"What a run with no name is named after: the script, or in a session the likelihood's function."
function name_source(log_like = nothing)
    # A notebook's kernel is a script too.
    isfile(PROGRAM_FILE) && !isinteractive() && !isdefined(Main, :IJulia) && return basename(PROGRAM_FILE)
    name = log_like isa Function ? string(nameof(log_like)) : ""
    return Base.isidentifier(name) ? name : ""
end

# The run file is in a temporary folder, which no path of the user's is relative to.
absolute(name, value) = name === :gp && haskey(value, :reuse) ? (; value..., reuse = abspath(value[:reuse])) : value

output_folder(out) = abspath(@something out mktempdir(; prefix = "nestling-", cleanup = false))

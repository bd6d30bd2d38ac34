"""
One mode of a posterior: its local `log_evidence` and `log_evidence_error`, its `probability`, and
`parameters`, `samples`, `weights` and `log_likelihoods` as in a [`Result`](@ref). Its weights sum to 1.
"""
struct Mode
    log_evidence::Float64
    log_evidence_error::Float64
    probability::Float64
    parameters::NamedTuple
    samples::Matrix{Float64}
    weights::Vector{Float64}
    log_likelihoods::Vector{Float64}
end

"""
The outcome of a run. Quote it only if `status` is `"converged"`, and read its `warnings`.

- `log_evidence`, `log_evidence_error`, `ess`, `calls`. A figure that does not exist is `NaN`.
- `parameters`: `mean`, `sd` and `median` by name, as in `result.parameters.omega_m.mean`.
- `samples` has a row for each of the `weights` and `log_likelihoods`, and a column for each of the
  `names`: the sampled parameters, then the derived ones. `result[:x]` is a column, or a matrix for a vector.
- `modes`, by falling evidence.
- `summary` is all of `result.json`, and `folder` has the chains and the corner plot.
"""
struct Result
    status::String
    log_evidence::Float64
    log_evidence_error::Float64
    ess::Float64
    calls::Int
    warnings::Vector{String}
    names::Vector{Symbol}
    parameters::NamedTuple
    samples::Matrix{Float64}
    weights::Vector{Float64}
    log_likelihoods::Vector{Float64}
    modes::Vector{Mode}
    summary::Dict{String,Any}
    folder::String
    temporary::Bool
end

# A temporary folder gets its chains and plots when it is first asked for.
function Base.getproperty(result::Result, name::Symbol)
    if name === :folder && result.temporary && !isempty(result.weights)
        folder = getfield(result, :folder)
        if isfile(joinpath(folder, "run.db")) && !isfile(joinpath(folder, "table.tex"))
            follow(Child(`$(binary()) files`, `complete $folder`); progress = false)
        end
    end
    return getfield(result, name)
end

function Base.getindex(result::Result, name::Union{Symbol,AbstractString})
    column(name) = something(findfirst(==(Symbol(name)), result.names), 0)
    column(name) > 0 && return result.samples[:, column(name)]
    columns = [column(p["name"]) for p in result.summary["config"]["params"] if get(p, "vector", nothing) == string(name)]
    (isempty(columns) || 0 in columns) && throw(KeyError(name))
    return result.samples[:, columns]
end

figure(fields, key) = Float64(something(get(fields, key, nothing), NaN))
items(fields, key) = something(get(fields, key, nothing), [])
evidence(fields) = figure(fields, "log_evidence"), figure(fields, "log_evidence_error")

marginals(fields) = NamedTuple(Symbol(p["name"]) => (mean = figure(p, "mean"), sd = figure(p, "sd"), median = figure(p, "median"))
                               for p in items(fields, "parameters"))

"Splits a table that has a column for each sample: its weight, -2 ln L and parameters."
chain(table) = permutedims(table[3:end, :]), table[1, :], table[2, :] ./ -2

"The tables of the whole posterior and then of the modes, unless one has it all, from MultiNest's files."
function read_tables(summary, chains)
    height = length(items(summary, "parameters")) + 2
    isfinite(figure(summary, "log_evidence")) || return [zeros(height, 0)]
    whole = read(joinpath(chains, "chain.txt"), String)
    # Two empty lines come before each mode.
    modes = split(read(joinpath(chains, "chainpost_separate.dat"), String), r"^\n\n"m)[2:end]
    return [reshape([parse(Float64, word) for word in eachsplit(text)], height, :) for text in (modes == [whole] ? modes : [whole; modes])]
end

"The same tables, as the binary packs them for its parent. Zeros end each."
function unpack_tables(summary, file)
    packed = reshape(ltoh.(reinterpret(Float64, read(file))), length(items(summary, "parameters")) + 2, :)
    ends = findall(iszero, packed[1, :])
    return isempty(ends) ? [packed] : [packed[:, before+1:after-1] for (before, after) in zip([0; ends], ends)]
end

"""
    load(folder) -> Result

Reads the output folder of any run. For one that is stopped or under way, the binary gives the figures so far.
"""
function load(folder::AbstractString)
    folder = abspath(folder)
    file = joinpath(folder, "result.json")
    summary = isfile(file) ? parse_json(read(file, String)) : nothing
    if summary !== nothing && summary["status"] != "cancelled"
        return Result(summary, read_tables(summary, joinpath(folder, "multinest")), folder)
    end
    return mktempdir() do chains
        file = joinpath(chains, "result.json")
        follow(Child(`$(binary()) show --json`, `$folder`; stdout = file); progress = false)
        so_far = parse_json(read(file, String))
        if isfinite(figure(so_far, "log_evidence"))
            follow(Child(`$(binary()) export $(flags(; format = "multinest", out = chains))`, `$folder`); progress = false)
        end
        Result(so_far, read_tables(so_far, chains), folder)
    end
end

function Result(summary::Dict, tables, folder; temporary::Bool = false)
    parameters = marginals(summary)
    modes = [Mode(evidence(mode)..., figure(mode, "probability"), marginals(mode), chain(table)...)
             for (mode, table) in zip(items(summary, "modes"), length(tables) == 1 ? tables : tables[2:end])]
    return Result(summary["status"], evidence(summary)..., figure(summary, "ess"), summary["calls"], items(summary, "warnings"),
                  collect(Symbol, keys(parameters)), parameters, chain(tables[1])..., modes, summary, folder, temporary)
end

"""
    resample([rng], result_or_mode, [count]) -> Matrix

Equally weighted samples in random order, one a row. By default there are as many as the effective sample size.
"""
function resample(rng::Random.AbstractRNG, posterior::Union{Result,Mode}, count::Integer = effective_size(posterior.weights))
    isempty(posterior.weights) && throw(ArgumentError("there are no samples yet"))
    cumulative, offset = cumsum(posterior.weights), rand(rng)
    rows = [searchsortedfirst(cumulative, (i - offset) / count * cumulative[end]) for i in 1:count]
    return posterior.samples[Random.shuffle!(rng, rows), :]
end

resample(posterior::Union{Result,Mode}, count::Integer...) = resample(Random.default_rng(), posterior, count...)

effective_size(weights) = isempty(weights) ? 0 : ceil(Int, sum(weights)^2 / sum(abs2, weights))

"Rounds to the second digit of the error."
function with_error(value, spread)
    isfinite(value) && isfinite(spread) && spread > 0 || return string(value)
    return "$(round(value; digits = 1 - floor(Int, log10(spread)))) ± $(round(spread; sigdigits = 2))"
end

quoted_evidence(of) = isfinite(of.log_evidence) && isnan(of.log_evidence_error) ? "$(round(of.log_evidence; digits = 1)) (error unknown)" :
                      with_error(of.log_evidence, of.log_evidence_error)

Base.show(io::IO, mode::Mode) =
    print(io, "Mode(ln Z = ", quoted_evidence(mode), ", probability ", round(mode.probability; sigdigits = 3), ")")

Base.show(io::IO, result::Result) = print(io, result.status, ": ln Z = ", quoted_evidence(result))

function show_modes(io::IO, result::Result; most_modes = 20, most_parameters = 50, width = 100)
    separating = Symbol.(items(result.summary, "separating_parameters"))
    names = union(separating, keys(result.parameters))
    print(io, "\nThere are ", length(result.modes), " modes", isempty(separating) ? ":" : ", with the parameters that separate them first:")
    for (number, mode) in enumerate(first(result.modes, most_modes))
        line = "  $number: share $(round(mode.probability; sigdigits = 3)), ln Z = $(quoted_evidence(mode))"
        for name in first(names, most_parameters)
            value = "$name = $(with_error(mode.parameters[name].mean, mode.parameters[name].sd))"
            line *= ","
            if textwidth(line) + textwidth(value) + 2 > width
                print(io, "\n", line)
                line = "    "
            end
            line *= " $value"
        end
        print(io, "\n", line)
    end
    length(names) > most_parameters && print(io, "\n  and ", length(names) - most_parameters, " more parameters of each, in .modes")
    length(result.modes) > most_modes && print(io, "\n  and ", length(result.modes) - most_modes, " more modes, in .modes")
end

function Base.show(io::IO, ::MIME"text/plain", result::Result)
    print(io, result, ", from ", result.calls, " calls")
    for (name, p) in pairs(result.parameters)
        print(io, "\n  ", name, " = ", with_error(p.mean, p.sd))
    end
    length(result.modes) > 1 && show_modes(io, result)
    foreach(warning -> print(io, "\nWarning: ", warning), result.warnings)
    print(io, "\nThe files are in ", result.folder)
end

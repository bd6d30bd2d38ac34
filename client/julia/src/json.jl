# Julia's standard library has no JSON. This much writes a run file and reads result.json.

json(value::Union{Bool,Integer}) = string(value)
json(value::Real) = isfinite(value) ? string(Float64(value)) : json(string(Float64(value)))
json(value::Symbol) = json(string(value))
json(values::Union{Tuple,AbstractVector}) = "[" * join(map(json, values), ", ") * "]"
json(matrix::AbstractMatrix) = json(collect(eachrow(matrix)))
json(fields::Union{NamedTuple,AbstractDict}) = json_object(pairs(fields))
json(value) = throw(ArgumentError("a $(typeof(value)) cannot go in a run file; give numbers, strings, tuples and named tuples"))

function json(text::AbstractString)
    escaped(c) = c in "\"\\" || iscntrl(c) ? "\\u" * string(UInt32(c); base = 16, pad = 4) : string(c)
    return "\"" * join(escaped(c) for c in text) * "\""
end

json_object(fields) = "{" * join((json(string(key)) * ": " * json(value) for (key, value) in fields), ", ") * "}"

const JSON_TOKEN = r"\"(?:[^\"\\]++|\\.)*+\"|[][{}]|[^][{}\s,:\"]+"

# Commas and colons carry nothing in JSON that is known to be valid.
parse_json(text) = json_value(Iterators.Stateful([token.match for token in eachmatch(JSON_TOKEN, text)]))

function json_value(tokens)
    token = popfirst!(tokens)
    if token == "[" || token == "{"
        items = Any[]
        while !(peek(tokens) in ("]", "}"))
            push!(items, json_value(tokens))
        end
        popfirst!(tokens)
        return token == "[" ? items : Dict{String,Any}(items[i] => items[i+1] for i in 1:2:length(items))
    end
    startswith(token, '"') && return unescape_string(chop(token; head = 1, tail = 1))
    token == "null" && return nothing
    return @something tryparse(Int, token) tryparse(UInt64, token) tryparse(Bool, token) parse(Float64, token)
end

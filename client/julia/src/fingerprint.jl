# A digest of a function's code and of the data that it reaches, by which a resume sees that it may have changed.
# One that changes for nothing only makes the resume check more stored points.

# These bound the cost. Beyond them, long arrays are sampled evenly, and distant objects are left out.
const MOST_OBJECTS, MOST_ITEMS, MOST_NUMBERS = 200_000, 20_000, 10_000_000

"Breadth first, so that the limits cut off what is furthest from the function. It throws only for Ctrl-C."
function fingerprint(@nospecialize(root))
    digest, waiting, seen = UInt(0), Any[root], Base.IdSet{Any}()
    for _ in 1:MOST_OBJECTS
        isempty(waiting) && break
        value = popfirst!(waiting)
        try
            if value isa Union{Number,AbstractString,Symbol,Char}
                digest = hash(string(value), digest)
            elseif !(value in seen) && length(waiting) < MOST_OBJECTS
                (ismutable(value) || value isa Function) && push!(seen, value)
                append!(waiting, parts(value))
            end
        catch exception
            exception isa InterruptException && rethrow()
        end
    end
    return string(digest; base = 16)
end

"Whether a module is the user's own, and not part of Julia or of an installed package."
function is_own(m::Module)
    root = Base.moduleroot(m)
    path = pathof(root)
    return root === Main || path !== nothing && !startswith(path, Sys.STDLIB) && !occursin("/packages/", path)
end

sampled(items, most) = length(items) > most ? items[1:1+length(items)÷most:end] : items
fields(@nospecialize(value)) = Any[getfield(value, i) for i in 1:nfields(value) if isdefined(value, i)]

function parts(@nospecialize(value))
    if value isa Union{IO,Task,Ptr,Random.AbstractRNG,Base.AbstractLock,Channel,LineNumberNode}
        return []
    elseif value isa Module
        return [nameof(value)]
    elseif value isa GlobalRef
        isdefined(value.mod, value.name) || return [value.name]
        return Any[value.name, getglobal(value.mod, value.name)]
    elseif value isa Expr
        return Any[value.head, value.args...]
    elseif value isa Array{<:Union{Base.IEEEFloat,Base.BitInteger,Bool,ComplexF64}}
        return Any[size(value)..., foldl((digest, x) -> hash(x, digest), sampled(value, MOST_NUMBERS); init = UInt(0))]
    elseif value isa Array
        return Any[size(value)..., sampled(value, MOST_ITEMS)...]
    elseif value isa Union{Dict,IdDict,Set}  # Their order may change between sessions.
        items = collect(Any, value)
        order = sortperm(String[string(item isa Pair ? item[1] : item) for item in items])
        return Any[length(value), sampled(items[order], MOST_ITEMS)...]
    elseif value isa Type
        return Any[string(value)]
    end
    found = fields(value)
    if is_own(parentmodule(typeof(value)))
        for method in methods(value)
            append!(found, code_parts(method))
        end
    end
    return found
end

"A method's statements, with the closures that it makes and what it reads from the user's modules by name."
function code_parts(method::Method)
    found = Any[Base.uncompressed_ast(method).code...]
    globals, names = Any[], Symbol[]
    for statement in found, leaf in (statement isa Expr ? statement.args : Any[statement])
        leaf isa GlobalRef && isdefined(leaf.mod, leaf.name) && push!(globals, getglobal(leaf.mod, leaf.name))
        leaf isa QuoteNode && leaf.value isa Symbol && push!(names, leaf.value)
    end
    for value in globals
        if value isa Module && is_own(value)
            append!(found, GlobalRef(value, name) for name in names)
        elseif value isa Type && value <: Function && is_own(parentmodule(value))
            for inner in Base._methods_by_ftype(Tuple{value,Vararg{Any}}, -1, Base.get_world_counter())
                inner.method === method || append!(found, code_parts(inner.method))
            end
        end
    end
    return found
end

# This runs as the package is compiled, which saves each session from compiling the walk.
fingerprint(Any[code_parts(first(methods(parts))), [1.0], Dict(:a => 1)])

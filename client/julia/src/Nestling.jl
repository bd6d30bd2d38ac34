"""
Bayesian evidence and posteriors from a Julia function, computed by the `nestling` binary.

    import Nestling
    result = Nestling.run(x -> -sum(abs2, x) / 2, (a = (-5, 5), b = (-5, 5)))
    result.log_evidence, result.log_evidence_error

The functions are [`run`](@ref), [`serve`](@ref), [`submit`](@ref), [`watch`](@ref),
[`cancel`](@ref), [`load`](@ref) and [`resample`](@ref). None is exported, since Base has a `run`.
"""
module Nestling

import Distributed, Random, Sockets

include("json.jl")
include("binary.jl")
include("runfile.jl")
include("protocol.jl")
include("agreement.jl")
include("fingerprint.jl")
include("host.jl")
include("results.jl")
include("local.jl")
include("service.jl")

end

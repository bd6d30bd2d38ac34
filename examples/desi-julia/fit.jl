import Nestling

include("bao.jl")

params = (omega_m = (0.01, 0.99), hrd = (10, 1000))
result = Nestling.run(log_like, params; threads = Threads.nthreads(), seed = 1, out = "run.out")
display(result)

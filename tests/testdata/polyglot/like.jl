import Nestling

Nestling.serve(server = ARGS[1], pool = "group") do x
    open(println, "julia", "a")
    isfile("slow") && sleep(0.2)
    -sum(abs2, x) / 2 - log(2π)
end

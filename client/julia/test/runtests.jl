# Needs the nestling binary, and two threads: NESTLING_BINARY=... julia --threads=2 test/runtests.jl
using Distributed, Random, Test
import Nestling

const BOX = (x = (-5, 5), y = (-5, 5))
const BOX_EVIDENCE = -log(100)

# A correct run misses four stated errors once in 16,000.
has_evidence(result, want) = result.log_evidence_error < 0.1 && abs(result.log_evidence - want) <= 4 * result.log_evidence_error
quietly(log_like, params = BOX; settings...) = Nestling.run(log_like, params; seed = 1, parallel = 64, progress = false, out = mktempdir(), settings...)
gauss(x) = -sum(abs2, x) / 2 - log(2π)

function thrown(work)
    try
        work()
    catch exception
        return exception
    end
end

@testset "Nestling" verbose = true begin
    @testset "JSON" begin
        text = "Ω \"q\" \\n \n\t\$ 😀 ]}, :"
        @test Nestling.parse_json(Nestling.json((a = text, b = [1, -2.5e-7, true], c = (;), d = typemax(UInt64)))) ==
              Dict("a" => text, "b" => [1, -2.5e-7, true], "c" => Dict(), "d" => typemax(UInt64))
    end

    @testset "the binary is found and checked" begin
        impostor = joinpath(mktempdir(), "nestling")
        withenv("NESTLING_BINARY" => impostor) do
            @test_throws "go install" Nestling.binary()
            for (said, complaint) in ("nestling v9.9.0" => "this package needs", "hello" => "not the nestling binary")
                write(impostor, "#!/bin/sh\necho $said\n")
                chmod(impostor, 0o700)
                @test_throws complaint Nestling.binary()
            end
        end
    end

    @testset "vectors and a hierarchy, by name" begin
        params = (θ = (shape = 2, dist = "norm", loc = :μ, scale = :τ), twice = (shape = 2, derived = true), τ = 2,
                  μ = (shape = 2, dist = "multivariate_normal", cov = [1 0.5; 0.5 1]), i = (dist = "sine",))
        result = quietly(params; named = true, constraints = ["i < 1"], search = 0.01) do (; θ, τ)
            gauss(θ) + log(τ), (2θ,)
        end
        @test has_evidence(result, log(2) - log(2π * sqrt(6^2 - 0.5^2)))
        @test size(result[:θ]) == (length(result.weights), 2) && result[:twice] ≈ 2result[:θ]
        @test maximum(result[:i]) < 1
        @test_throws KeyError result[:τ]
    end

    @testset "modes, derived values and priors, on two threads" begin
        threads = zeros(Bool, Threads.maxthreadid())
        params = (x = (-5, 5), σ = 0.3, y = (dist = "norm", loc = 0, scale = 1), twice = :derived)
        result = quietly(params; threads = 2, out = nothing) do (x, σ, y)
            threads[Threads.threadid()] = true
            while count(threads) < 2 # It keeps its thread, so the other call has to take the second.
                GC.safepoint()
                Libc.systemsleep(0.001)
            end
            peak(centre) = exp(-((x - centre) / σ)^2 / 2) / (σ * sqrt(2π))
            log(0.75 * peak(-3) + 0.25 * peak(3)) - y^2 / 2, [2x]
        end
        @test result.status == "converged" && count(threads) == 2
        @test has_evidence(result, -log(10) - log(2) / 2)
        @test result.names == [:x, :y, :twice]
        @test sum(result.weights) ≈ 1 && result.samples[:, 3] ≈ 2 * result.samples[:, 1]
        @test sum(result.weights .* result.samples[:, 1]) ≈ result.parameters.x.mean
        @test maximum(result.log_likelihoods) ≈ result.summary["max_log_likelihood"]
        @test [mode.probability for mode in result.modes] ≈ [0.75, 0.25] atol = 4 * 0.62 / sqrt(result.ess)
        # The border between the modes is not exactly at zero, but no weight lies near it.
        @test [sum(mode.weights[mode.samples[:, 1].<0]) / sum(mode.weights) for mode in result.modes] ≈ [1, 0] atol = 1e-9
        draws = Nestling.resample(Xoshiro(1), result, 4000)
        @test count(<(0), draws[:, 1]) / 4000 ≈ result.modes[1].probability atol = 4 * 0.43 / sqrt(4000)
        @test !isfile(joinpath(getfield(result, :folder), "corner.png")) && isfile(joinpath(result.folder, "corner.png"))
        loaded = Nestling.load(result.folder)
        @test loaded.summary["name"] == "runtests"
        @test occursin(r"2 modes, with the parameters that separate them first:\n  1: share .* = -.*\n  2: share "s, repr("text/plain", loaded))
        @test loaded.samples == result.samples && [mode.weights for mode in loaded.modes] == [mode.weights for mode in result.modes]
    end

    @testset "gradients" begin
        right = quietly(x -> (gauss(x), -x); gradient = true)
        @test has_evidence(right, BOX_EVIDENCE) && isempty(right.summary["warnings"])
        wrong = quietly(x -> (gauss(x), [-x[1], x[2]]); gradient = true)
        @test has_evidence(wrong, BOX_EVIDENCE) && occursin("is wrong for y", only(wrong.summary["warnings"]))
        @test_throws "return (ln L, gradient)" quietly(gauss; gradient = true)
        reply = Nestling.answer(Nestling.Likelihood(x -> (1, [2], (a = 3, b = [4, 5])), true, true), "0 0 0")
        @test reply == "@grad 3.0 4.0 5.0\n@lnL 1.0 2.0\n" && Nestling.reply_values(reply) == [1, 2]
    end

    @testset "guesses" begin
        stored(guesses) = quietly(gauss; guesses, max_calls = 200).summary["config"]["guesses"]
        @test stored((x = [1.5, 4], y = 0:1)) == [Dict("x" => [1.5, 4], "y" => [0, 1])]
        @test stored([(x = 1.5,), Dict(:y => 2)]) == [Dict("x" => [1.5]), Dict("y" => [2])]
    end

    @testset "bad input" begin
        @test_throws "not a sampled parameter" quietly(gauss; guesses = (z = 1,))
        @test_throws "did you mean \"seed\"" quietly(gauss; sede = 1)
        @test_throws r"^nestling: parameter \"x\"" quietly(gauss, (x = (1, 0),))
        @test_throws "order counts" quietly(gauss, Dict(:x => (0, 1)))
        @test_throws "returned a String" quietly(x -> "1")
    end

    @testset "exceptions" begin
        @noinline fragile(x) = x[1] > 0 ? error("no solution") : gauss(x)
        out = mktempdir()
        failure = thrown(() -> quietly(fragile; out, threads = 2))
        @test failure isa CapturedException && occursin(r"no solution.*fragile.*runtests.jl"s, sprint(showerror, failure))
        mended = quietly(gauss; out)
        @test has_evidence(mended, BOX_EVIDENCE) && mended.summary["failed_calls"] == 0

        result = quietly(fragile; on_failure = :exclude, target = (ess = 300, log_evidence_error = 0.09))
        @test has_evidence(result, BOX_EVIDENCE - log(2))
        @test occursin(r"no solution.*fragile.*runtests.jl:\d+", result.summary["failures"][1]["message"])
    end

    @testset "an interrupted run resumes" begin
        calls, out = IOBuffer(), mktempdir() # A byte for each. A counter would change the function's fingerprint.
        whole = quietly(gauss; parallel = 16)
        function stopping(x)
            write(calls, 0x0)
            position(calls) == whole.calls ÷ 2 ? throw(InterruptException()) : gauss(x)
        end
        @test_throws InterruptException quietly(stopping; out, parallel = 16)
        so_far = Nestling.load(out)
        @test so_far.status == "cancelled" && sum(so_far.weights) ≈ 1
        @test quietly(stopping; out, parallel = 16).log_evidence == whole.log_evidence
        rechecks = 300  # The most calls that a resume spends on seeing that the likelihood is the same.
        @test position(calls) < whole.calls + rechecks + 50
    end

    @testset "processes, one of which dies" begin
        ids = addprocs(2)
        @test_throws "@everywhere" quietly(gauss; processes = ids)
        @everywhere Core.eval(Main, :(width = 1.0; scaled(x) = -sum(abs2, x / width) / 2 - log(2π) + precision(BigFloat) - 100))
        setprecision(BigFloat, 100) do
            @test has_evidence(quietly(Main.scaled; processes = ids), BOX_EVIDENCE)
            Core.eval(Main, :(width = 0.5))
            @test_throws "another likelihood" quietly(Main.scaled; processes = ids)
        end
        result = let (victim, survivor) = ids, calls = Ref(0), died = joinpath(mktempdir(), "died")
            quietly(; processes = ids) do x
                if (calls[] += 1) == 100 && myid() == victim
                    touch(died)
                    ccall(:_exit, Cvoid, (Cint,), 1)
                end
                while calls[] == 100 && myid() == survivor && !isfile(died)
                    sleep(0.01)
                end
                -sum(abs2, x) / 2 - log(2π)
            end
        end
        @test has_evidence(result, BOX_EVIDENCE) && result.summary["failed_calls"] == 0
        @test workers() == [last(ids)]
        @test occursin("far away", sprint(showerror, thrown(() -> quietly(x -> error("far away"); processes = workers()))))
        rmprocs(workers())
    end

    @testset "a fingerprint follows the code and the data" begin
        function digest(code)
            model = Core.eval(Main, Meta.parseall("module $(gensym() |> string |> x -> "M" * filter(isdigit, x)) $code end"))
            return Base.invokelatest(() -> Nestling.fingerprint(model.f))
        end
        code = "data = [1.0, 2.0]; helper(x; k = 3) = k * x; f = let c = 4; x -> sum(d -> helper(d - x[1]) + c + 5, data) end"
        changes = ["2.0" => "2.5", "k = 3" => "k = 6", "k * x" => "k / x", "c = 4" => "c = 7", "+ 5" => "+ 8"]
        @test allunique([digest(code); [digest(replace(code, change)) for change in changes]])
    end

    @testset "a service" begin
        withenv("NESTLING_TOKEN" => randstring(32)) do
            said = Pipe()
            service = run(pipeline(`$(Nestling.binary()) serve --tethered --listen 127.0.0.1:0 --data $(mktempdir())`;
                                   stdin = Pipe(), stdout = said, stderr = said); wait = false)
            close(said.in)
            try
                server = match(r"127\.0\.0\.1:\d+", first(Iterators.filter(contains("127.0.0.1:"), eachline(said)))).match
                job = Nestling.submit(server, BOX; pool = "box", seed = 1, parallel = 64, out = mktempdir())
                Nestling.cancel(job)
                @test_throws Nestling.Stopped Nestling.watch(job; progress = false)
                @test Nestling.submit(server, BOX; pool = "box", parallel = 64, out = job.folder).id == job.id

                lent = Nestling.run(gauss, BOX; server, seed = 1, parallel = 64, out = mktempdir(), progress = false)
                @test has_evidence(lent, BOX_EVIDENCE) && isfile(joinpath(lent.folder, "remote-id"))

                @async Nestling.serve(gauss; names = (:y, :x), server, pool = "box")
                result = Nestling.watch(job; progress = false)
                @test has_evidence(result, BOX_EVIDENCE) && sum(result.weights) ≈ 1
                @test Nestling.watch(Nestling.Job(server, job.id; out = mktempdir()); progress = false).samples == result.samples
                @test_throws "no run" Nestling.watch(Nestling.Job(server, "nothing"; out = mktempdir()); progress = false)
            finally
                kill(service)
            end
        end
    end
end

package child

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func printedBy(t *testing.T, args ...string) string {
	t.Helper()
	var output strings.Builder
	program := exec.Command(args[0], args[1:]...)
	program.Stdout, program.Stderr = &output, &output
	p, err := Start(program)
	if err != nil {
		t.Fatal(err)
	}
	if status := p.Wait(); !status.Success() {
		t.Fatalf("%q %v:\n%s", args, status, &output)
	}
	return "\n" + output.String()
}

func TestRankVariablesAreWithheldAndSettingsAreNot(t *testing.T) {
	inherited := map[string]bool{
		"PMI_FD": false, "PMI_RANK": false, "PMIX_NAMESPACE": false, "OMPI_COMM_WORLD_RANK": false, "OMPI_MCA_ess_base_vpid": false,
		"SLURM_STEP_ID": false, "PALS_RANKID": false, "ALPS_APP_PE": false, "I_MPI_PIN_INFO": false, "NESTLING_TOKEN": false,
		"SLURM_JOB_ID": true, "SLURM_PROCID": true, "SLURM_LOCALID": true, "SLURM_STEP_GPUS": true, "SLURM_MPI_TYPE": true,
		"OMPI_MCA_btl": true, "OMPI_ALLOW_RUN_AS_ROOT": true, "PMIX_MCA_gds": true, "I_MPI_ROOT": true, "HYDRA_LAUNCHER": true,
	}
	for name := range inherited {
		t.Setenv(name, "1")
	}
	environment := printedBy(t, "env")
	for name, want := range inherited {
		if got := strings.Contains(environment, "\n"+name+"="); got != want {
			t.Errorf("%s is inherited: %v, want %v", name, got, want)
		}
	}
}

// The test runs itself again as the one rank of a real launcher.
func TestChildOfARankIsNoRankButCanLaunchItsOwn(t *testing.T) {
	const launched = "CHILD_TEST_LAUNCHED"
	if _, err := exec.LookPath("mpiexec"); err != nil {
		t.Skip("mpiexec is not installed")
	}
	if os.Getenv(launched) == "" {
		t.Setenv(launched, "1")
		if output, err := exec.Command("mpiexec", "-n", "1", os.Args[0], "-test.run", t.Name()).CombinedOutput(); err != nil {
			t.Fatalf("%v:\n%s", err, output)
		}
		return
	}
	const script = `echo "rank=$PMI_RANK$OMPI_COMM_WORLD_RANK."`
	if got := printedBy(t, "sh", "-c", script); !strings.Contains(got, "rank=.") {
		t.Errorf("the child printed %q, want no rank", got)
	}
	if got := printedBy(t, "mpiexec", "-n", "2", "sh", "-c", script); !strings.Contains(got, "rank=1.") {
		t.Errorf("the child's own launcher printed %q, want a second rank", got)
	}
}

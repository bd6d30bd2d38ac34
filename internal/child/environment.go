package child

import (
	"slices"
	"strings"

	"github.com/nestling/nestling/internal/auth"
)

// rankVariables are the beginnings of the settings by which a launcher tells one
// process its place in an MPI job. A program that inherited them would claim that
// place in MPI_Init, and block. Slurm's description of the job and of the task
// stays, for srun and for programs that pick a GPU by SLURM_LOCALID.
var rankVariables = []string{
	"PMI_", "PMIX_",
	// Hydra, of MPICH, MVAPICH and Intel MPI.
	"HYDI_", "MPI_LOCALRANKID=", "MPI_LOCALNRANKS=", "MV2_COMM_WORLD_", "MPIRUN_RANK=", "MPIRUN_NPROCS=", "MPIRUN_RSH_LAUNCH=",
	"I_MPI_INFO_", "I_MPI_PIN_INFO=", "I_MPI_PIN_MAPPING=", "I_MPI_HYDRA_UUID=",
	// Open MPI. Its other OMPI_MCA_ variables may be the user's.
	"OMPI_COMM_WORLD_", "OMPI_WORLD_", "OMPI_UNIVERSE_SIZE=", "OMPI_APP_CTX_", "OMPI_NUM_APP_CTX=", "OMPI_FIRST_RANKS=",
	"OMPI_ARGV=", "OMPI_COMMAND=", "OMPI_FILE_LOCATION=", "OMPI_MCA_ess", "OMPI_MCA_pmix=", "OMPI_MCA_num_procs=", "OMPI_MCA_initial_wdir=",
	"OMPI_MCA_orte_ess_", "OMPI_MCA_orte_hnp_uri=", "OMPI_MCA_orte_local_daemon_uri=", "OMPI_MCA_orte_launch=", "OMPI_MCA_orte_app_num=",
	"OMPI_MCA_orte_num_", "OMPI_MCA_orte_precondition_transports=", "OMPI_MCA_orte_top_session_dir=", "OMPI_MCA_orte_jobfam_session_dir=",
	"PRTE_LAUNCHED=",
	// Slurm. MPI libraries take a step's number to mean that srun has launched them.
	"SLURM_STEP_ID=", "SLURM_STEPID=", "SLURM_STEP_NUM_TASKS=", "SLURM_PMI2_", "SLURM_PMIX_MAPPING_SERV=", "SLURM_PMIXP_",
	// Cray.
	"ALPS_APP_", "PALS_APID=", "PALS_APINFO=", "PALS_RANKID=", "PALS_LOCAL_RANKID=", "PALS_LOCAL_SIZE=", "PALS_NODEID=", "PALS_SPOOL_DIR=", "PALS_FD=",
}

// userVariables look like rankVariables, but are set by users and sites.
var userVariables = []string{"PMIX_MCA_", "PMIX_INSTALL_PREFIX=", "PMI_NO_FORK=", "PMI_NO_PREINITIALIZE=", "PMI_MMAP_SYNC_WAIT_TIME="}

// withheld reports whether a NAME=VALUE setting is for nestling's own process alone.
func withheld(setting string) bool {
	begins := func(prefix string) bool { return strings.HasPrefix(setting, prefix) }
	return begins(auth.TokenVariable+"=") || slices.ContainsFunc(rankVariables, begins) && !slices.ContainsFunc(userVariables, begins)
}

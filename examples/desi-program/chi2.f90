! A code that knows nothing of nestling: it reads a namelist file and prints a report.
program chi2
  use bao, only: chi_squared, dp
  implicit none
  real(dp) :: omega_m, hrd
  namelist /cosmology/ omega_m, hrd
  character(1024) :: path
  integer :: unit

  call get_command_argument(1, path)
  open (newunit=unit, file=path, status='old', action='read')
  read (unit, nml=cosmology)
  if (omega_m <= 0 .or. hrd <= 0) then
    print *, 'Unphysical model.'
  else
    print *, 'Omega_Lambda =', 1 - omega_m
    print *, 'chi2 =', chi_squared(omega_m, hrd)
  end if
end program

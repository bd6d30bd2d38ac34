program like
  use iso_fortran_env, only: real64
  use nestling, only: nestling_serve
  implicit none

  call nestling_serve(log_like)

contains

  real(real64) function log_like(x)
    real(real64), intent(in) :: x(:)
    integer :: record
    logical :: slow

    open (newunit=record, file='fortran', position='append')
    write (record, *)
    close (record)
    inquire (file='slow', exist=slow)
    if (slow) call execute_command_line('sleep 0.2')
    log_like = -sum(x**2)/2 - log(2*acos(-1.0_real64))
  end function
end program

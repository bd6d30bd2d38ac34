program desi
  use bao, only: chi_squared, dp
  use nestling, only: nestling_serve
  implicit none

  call nestling_serve(log_like, params='omega_m hrd')

contains

  real(dp) function log_like(x)
    real(dp), intent(in) :: x(:)
    log_like = -chi_squared(omega_m=x(1), hrd=x(2))/2
  end function
end program

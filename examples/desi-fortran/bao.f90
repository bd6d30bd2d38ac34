! Flat ΛCDM given the DESI DR2 baryon acoustic oscillations (arXiv:2503.14738).
module bao
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: dp, chi_squared

  ! DM/rd and DH/rd, with correlated errors.
  real(dp), parameter :: redshift(6) = [0.510_dp, 0.706_dp, 0.934_dp, 1.321_dp, 1.484_dp, 2.330_dp]
  real(dp), parameter :: dm(6) = [13.588_dp, 17.351_dp, 21.576_dp, 27.601_dp, 30.512_dp, 38.989_dp]
  real(dp), parameter :: dm_error(6) = [0.168_dp, 0.180_dp, 0.162_dp, 0.325_dp, 0.764_dp, 0.532_dp]
  real(dp), parameter :: dh(6) = [21.863_dp, 19.455_dp, 17.641_dp, 14.176_dp, 12.817_dp, 8.632_dp]
  real(dp), parameter :: dh_error(6) = [0.429_dp, 0.334_dp, 0.201_dp, 0.225_dp, 0.518_dp, 0.101_dp]
  real(dp), parameter :: r(6) = [-0.452_dp, -0.395_dp, -0.347_dp, -0.398_dp, -0.494_dp, -0.431_dp]

contains

  real(dp) function chi_squared(omega_m, hrd)
    real(dp), intent(in) :: omega_m, hrd
    ! The nearest galaxies give only the volume-averaged distance.
    real(dp), parameter :: near = 0.295_dp
    real(dp) :: a(6), b(6), volume

    volume = (near*transverse(near)**2*radial(near))**(1/3.0_dp)
    a = (transverse(redshift) - dm)/dm_error
    b = (radial(redshift) - dh)/dh_error
    chi_squared = ((volume - 7.942_dp)/0.076_dp)**2 + sum((a**2 - 2*r*a*b + b**2)/(1 - r**2))

  contains

    elemental real(dp) function radial(z)
      real(dp), intent(in) :: z
      radial = 2997.92458_dp/hrd/sqrt(omega_m*(1 + z)**3 + 1 - omega_m)
    end function

    ! Simpson's rule.
    elemental real(dp) function transverse(z)
      real(dp), intent(in) :: z
      integer, parameter :: steps = 128
      integer :: i
      transverse = radial(0.0_dp) + radial(z)
      do i = 1, steps - 1
        transverse = transverse + (2 + 2*mod(i, 2))*radial(z*i/steps)
      end do
      transverse = transverse*z/(3*steps)
    end function
  end function
end module

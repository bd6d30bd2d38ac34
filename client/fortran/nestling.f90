! Turns a Fortran function into a likelihood for nestling. Compile this file before
! your own; it needs Fortran 2008 on a POSIX system, and no library.
!
!     function log_like(x)
!       real(real64), intent(in) :: x(:)
!       real(real64) :: log_like
!       log_like = -sum(x**2) / 2
!     end function
!
!     call nestling_serve(log_like, params='x y')
module nestling
  use, intrinsic :: ieee_arithmetic, only: ieee_quiet_nan, ieee_value
  use, intrinsic :: iso_c_binding, only: c_char, c_int, c_size_t
  use, intrinsic :: iso_fortran_env, only: input_unit, iostat_eor, output_unit, real64
  implicit none
  private
  public :: nestling_serve, nestling_fail, nestling_excluded

  ! The ln L of a point that is not allowed.
  real(real64), parameter :: nestling_excluded = -1e30_real64

  ! Answers points until nestling has no more. From then on, what the program prints
  ! goes to standard error, and so to its log.
  !   derived  how many derived values the function fills, if it takes them
  !   params   the names of x, separated by spaces; else x is in the run file's order
  !   id       the version of the code and its data
  interface nestling_serve
    module procedure serve_plain, serve_with_derived
  end interface

  abstract interface
    function plain_likelihood(x) result(log_like)
      import :: real64
      real(real64), intent(in) :: x(:)
      real(real64) :: log_like
    end function

    function likelihood_with_derived(x, derived) result(log_like)
      import :: real64
      real(real64), intent(in) :: x(:)
      real(real64), intent(out) :: derived(:)
      real(real64) :: log_like
    end function
  end interface

  ! Answers bypass Fortran's units, since old codes close unit 6 or open it on a file.
  interface
    integer(c_int) function c_dup(descriptor) bind(c, name='dup')
      import :: c_int
      integer(c_int), value :: descriptor
    end function

    integer(c_int) function c_dup2(from, to) bind(c, name='dup2')
      import :: c_int
      integer(c_int), value :: from, to
    end function

    integer(c_size_t) function c_write(descriptor, text, length) bind(c, name='write')
      import :: c_char, c_int, c_size_t
      integer(c_int), value :: descriptor
      character(kind=c_char), intent(in) :: text(*)
      integer(c_size_t), value :: length
    end function
  end interface

  integer(c_int) :: channel
  character(:), allocatable :: failure ! Of the call under way.

contains

  ! Fails the call under way, whatever the function then returns.
  subroutine nestling_fail(message)
    character(*), intent(in) :: message
    failure = trim(message)
  end subroutine

  subroutine serve_plain(log_like, params, id)
    procedure(plain_likelihood) :: log_like
    character(*), intent(in), optional :: params, id
    real(real64), allocatable :: x(:)
    real(real64) :: value

    call greet(params, id)
    do while (next_point(x, params))
      value = log_like(x)
      call answer([value])
    end do
  end subroutine

  subroutine serve_with_derived(log_like, derived, params, id)
    procedure(likelihood_with_derived) :: log_like
    integer, intent(in) :: derived
    character(*), intent(in), optional :: params, id
    real(real64), allocatable :: x(:)
    real(real64) :: value, values(derived)

    call greet(params, id)
    do while (next_point(x, params))
      values = ieee_value(0.0_real64, ieee_quiet_nan)
      value = log_like(x, values)
      call answer([value, values])
    end do
  end subroutine

  subroutine greet(params, id)
    character(*), intent(in), optional :: params, id

    channel = c_dup(1_c_int)
    if (channel < 0) error stop 'nestling_serve cannot take over standard output'
    if (c_dup2(2_c_int, 1_c_int) < 0) error stop 'nestling_serve needs an open standard error'
    if (present(params)) call send('@params '//params)
    if (present(id)) call send('@id '//id)
    call send('@exact')
    call send('@ready')
  end subroutine

  ! Reads until it has a point, failing any other line. It is false at the end of input.
  logical function next_point(x, params)
    real(real64), allocatable, intent(out) :: x(:)
    character(*), intent(in), optional :: params
    character(:), allocatable :: line
    integer :: status

    do
      next_point = next_line(line)
      if (.not. next_point) return
      allocate (x(count_words(line)))
      read (line, *, iostat=status) x
      if (status /= 0 .or. size(x) == 0) then
        call send('@error the request is not a line of numbers')
      else if (.not. present(params)) then
        return
      else if (size(x) == count_words(params)) then
        return
      else
        call send('@error the request does not have one value for each of '//params)
      end if
      deallocate (x)
    end do
  end function

  logical function next_line(line)
    character(:), allocatable, intent(out) :: line
    character(1024) :: piece
    integer :: length, status

    line = ''
    status = 0
    do while (status == 0)
      read (input_unit, '(a)', advance='no', size=length, iostat=status) piece
      if (status == 0 .or. status == iostat_eor) line = line//piece(:length)
    end do
    next_line = status == iostat_eor
    ! Without this, gfortran keeps all that it has read without advancing.
    flush (input_unit, iostat=status)
  end function

  integer function count_words(text)
    character(*), intent(in) :: text
    character :: previous
    integer :: i

    count_words = 0
    previous = ' '
    do i = 1, len(text)
      if (previous == ' ' .and. text(i:i) /= ' ') count_words = count_words + 1
      previous = text(i:i)
    end do
  end function

  subroutine answer(values)
    real(real64), intent(in) :: values(:)
    character(25*size(values)) :: numbers
    integer :: status

    flush (output_unit, iostat=status)
    if (allocated(failure)) then
      call send('@error '//failure)
      deallocate (failure)
    else
      write (numbers, '(*(es25.16e3))') values
      call send('@lnL'//numbers)
    end if
  end subroutine

  subroutine send(text)
    character(*), intent(in) :: text
    character(len(text) + 1) :: line
    integer(c_size_t) :: sent, written
    integer :: i

    line = text//new_line('a')
    do i = 1, len(text)
      if (line(i:i) == new_line('a')) line(i:i) = ' '
    end do
    sent = 0
    do while (sent < len(line))
      written = c_write(channel, line(sent + 1:), len(line, c_size_t) - sent)
      if (written < 0) error stop 'nestling is no longer reading the answers'
      sent = sent + written
    end do
  end subroutine
end module

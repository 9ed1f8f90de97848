module Mesh
  type Grid
    real(8) :: Step
    integer :: Rows, Columns
  end type
  type(Grid) :: Shared
contains
  subroutine Relax(g)
    type(Grid) :: g
    g%Step = Half(g%Step)
  contains
    real(8) function Half(x)
      real(8) :: x
      Half = x / 2
    end function
  end subroutine
end module

program Solver
  use Mesh
  call Relax(Shared)
end program

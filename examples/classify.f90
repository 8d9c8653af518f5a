! Loads a model and prints two rows' probabilities.
!
!     gfortran classify.f90 $(fasttf config --libs) -o classify && ./classify
program classify
  use, intrinsic :: iso_c_binding
  implicit none

  interface
    integer(c_int) function ftf_model_load(path, model) bind(c)
      import
      character(kind=c_char), intent(in) :: path(*)
      type(c_ptr), intent(out) :: model
    end function
    integer(c_int) function ftf_workspace_create(model, n_threads, work) bind(c)
      import
      type(c_ptr), value :: model
      integer(c_int), value :: n_threads
      type(c_ptr), intent(out) :: work
    end function
    integer(c_int) function ftf_predict_proba_f64(model, work, x, n_rows, p) bind(c)
      import
      type(c_ptr), value :: model, work
      real(c_double), intent(in) :: x(*)
      integer(c_size_t), value :: n_rows
      real(c_double), intent(out) :: p(*)
    end function
    subroutine ftf_workspace_free(work) bind(c)
      import
      type(c_ptr), value :: work
    end subroutine
    subroutine ftf_model_free(model) bind(c)
      import
      type(c_ptr), value :: model
    end subroutine
  end interface

  ! A row's values lie together, so the row is the last index.
  real(c_double) :: x(4, 2), p(3, 2)
  type(c_ptr) :: model, work

  x(:, 1) = [5.1d0, 3.5d0, 1.4d0, 0.2d0]
  x(:, 2) = [6.5d0, 3.0d0, 5.8d0, 2.2d0]
  if (ftf_model_load("iris.ftf" // c_null_char, model) /= 0) error stop "cannot load iris.ftf"
  if (ftf_workspace_create(model, 1_c_int, work) /= 0) error stop "out of memory"
  if (ftf_predict_proba_f64(model, work, x, 2_c_size_t, p) /= 0) error stop "cannot predict"
  print "(3f10.6)", p
  call ftf_workspace_free(work)
  call ftf_model_free(model)
end program

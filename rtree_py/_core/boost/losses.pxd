cdef enum:
    GAUSSIAN = 0
    LAPLACE = 1
    QUANTILE = 2
    POISSON = 3
    BERNOULLI = 4
    MULTINOMIAL = 5

    LOSS_BLOCK = 256


cdef struct Loss:
    int kind
    double alpha
    Py_ssize_t n_outputs
    Py_ssize_t n_rows
    const double* y
    const double* weights
    # Outputs by rows: the fit so far, and the weighted least-squares problem of the next trees.
    const double* scores
    double* targets
    double* curvatures


cdef Loss describe_loss(loss, y, weights) except *
cdef double measure_block(const Loss* loss, Py_ssize_t first, Py_ssize_t n) noexcept nogil

# Losses and epochs. A loss of NaN means that the parameters have diverged.

NOISE_RUNS = FTF_NOISE_RUNS

cdef dict LOSSES = {
    "squared": FTF_SQUARED,
    "logistic": FTF_LOGISTIC_ENTROPY,
    "softmax": FTF_SOFTMAX_ENTROPY,
    "value_unit": FTF_VALUE_UNIT_LOSS,
}


cdef void *dense_data(cnp.ndarray array, ftf_dtype dtype, size_t size) except NULL:
    assert has_dtype(array, dtype) and cnp.PyArray_ISCARRAY_RO(array)
    assert <size_t>cnp.PyArray_SIZE(array) == size
    return array.data


cdef double loss_unless_diverged(ftf_status status, double loss, const ftf_error *error) except? -1:
    if status == FTF_NOT_FINITE:
        return float("nan")
    check(status, error)
    return loss


@cython.final
cdef class Examples:
    """Rows with their targets, or with int32 labels, and perhaps weights. None of it may change."""

    cdef cnp.ndarray X, targets, weights
    cdef ftf_examples examples
    cdef size_t least_outputs

    def __cinit__(self, cnp.ndarray X not None, cnp.ndarray targets not None, cnp.ndarray weights):
        self.X, self.targets, self.weights = X, targets, weights
        self.examples.n_rows = len(X)
        assert X.ndim == 2 and len(X) == len(targets) > 0
        if targets.ndim == 1:
            assert targets.dtype == np.int32 and targets.flags.c_contiguous and targets.min() >= 0
            self.examples.labels = <int32_t *>targets.data
            self.least_outputs = targets.max() + 1

    cdef const ftf_examples *fitting(self, const ftf_stage *root) except NULL:
        cdef size_t n_rows = self.examples.n_rows
        self.examples.x = dense_data(self.X, root.dtype, n_rows * root.n_inputs)
        assert self.least_outputs <= root.n_outputs
        if not self.examples.labels:
            self.examples.targets = dense_data(self.targets, root.dtype, n_rows * root.n_outputs)
        if self.weights is not None:
            self.examples.weights = dense_data(self.weights, root.dtype, n_rows)
        return &self.examples


@cython.final
cdef class Objective:
    """A model's loss as a function of one vector of parameters. It serves one thread."""

    cdef Model model
    cdef ftf_objective objective

    def __cinit__(self, Model model not None, cnp.ndarray rules not None, str loss,
                  bint omits_last_output):
        cdef ftf_stage *root = model.root()
        cdef ftf_error error
        assert root.n_trained > 0
        self.model = model
        check(ftf_objective_prepare(
            &self.objective, root,
            <ftf_array_rule *>dense_data(rules, FTF_FLOAT64, 2 * root.n_trained), &error), &error)
        self.objective.loss, self.objective.omits_last_output = LOSSES[loss], omits_last_output
        self.objective.sweep.cancel = was_interrupted

    def __dealloc__(self):
        ftf_objective_release(&self.objective)

    cdef void *vector(self, cnp.ndarray array) except NULL:
        return dense_data(array, self.objective.map.root.dtype, self.objective.map.size)

    def read_parameters(self):
        parameters = np.empty(self.objective.map.size, self.model.dtype)
        ftf_parameters_read(&self.objective.map, self.vector(parameters))
        return parameters

    def describe_parameters(self):
        """Four rows: each parameter's least and greatest value, its rate and its decay."""
        cdef ftf_segment *segments = self.objective.map.segments
        rows, sizes = [], []
        for i in range(self.objective.map.root.n_trained):
            rows.append((segments[i].least, segments[i].most, segments[i].rule.rate,
                         segments[i].rule.decay))
            sizes.append(segments[i].size)
        return np.repeat(np.transpose(rows), sizes, axis=1)

    def model_at(self, cnp.ndarray parameters not None):
        """None if a layer refuses them."""
        cdef ftf_stage *root
        cdef ftf_model *model
        cdef ftf_error error
        cdef ftf_status status = ftf_parameters_apply(&self.objective.map, self.vector(parameters),
                                                      False, &root, &error)
        if status == FTF_NOT_FINITE:
            return None
        check(status, &error)
        check(ftf_model_adopt(root, &model, &error), &error)
        return model_holding(model)

    def evaluate(self, cnp.ndarray parameters not None, Examples examples not None,
                 cnp.ndarray gradients):
        cdef ftf_batch batch
        memset(&batch, 0, sizeof(batch))
        batch.examples = examples.fitting(self.objective.map.root)
        batch.n_rows = batch.examples.n_rows
        cdef const void *vector = self.vector(parameters)
        cdef bint with_gradients = gradients is not None
        cdef double loss = 0
        cdef ftf_error error
        cdef ftf_status status
        with nogil:
            status = ftf_objective_evaluate(&self.objective, vector, &batch, with_gradients, &loss,
                                            &error)
        if with_gradients and status == FTF_OK:
            ftf_parameters_add_decay(&self.objective.map, vector, self.objective.gradients)
            memcpy(self.vector(gradients), self.objective.gradients, cnp.PyArray_NBYTES(gradients))
        return loss_unless_diverged(status, loss, &error)


@cython.final
cdef class Descent:
    """Adam or SGD, which moves `parameters` in place."""

    cdef Objective objective
    cdef tuple arrays
    cdef ftf_descent descent

    def __cinit__(self, Objective objective not None, cnp.ndarray parameters not None, bint is_adam,
                  double momentum, size_t batch_size, cnp.ndarray noise, uint64_t seed):
        cdef const ftf_stage *root = objective.objective.map.root
        means, squares = np.zeros_like(parameters), np.zeros_like(parameters)
        assert batch_size > 0
        self.objective, self.arrays = objective, (parameters, means, squares, noise)
        self.descent.parameters = objective.vector(parameters)
        self.descent.means = objective.vector(means)
        self.descent.squares = objective.vector(squares) if is_adam else NULL
        self.descent.momentum, self.descent.batch_size = momentum, batch_size
        self.descent.seed = seed
        if noise is not None:
            self.descent.noise = dense_data(noise, root.dtype, FTF_NOISE_RUNS + root.n_inputs)

    def sharpen(self, cnp.ndarray edges not None, double penalty, size_t n_steps):
        """`edges` has a row for each ftf_window_edge."""
        assert 0 <= edges[:, :3].min() <= edges[:, :3].max() < self.objective.objective.map.size
        self.arrays += (edges,)
        self.descent.crispness = ftf_crispness(
            <ftf_window_edge *>dense_data(edges, FTF_FLOAT64, 6 * len(edges)), len(edges), n_steps,
            penalty)

    def run_epoch(self, Examples examples not None, cnp.ndarray rate_factors not None):
        cdef ftf_objective *objective = &self.objective.objective
        cdef const ftf_examples *rows = examples.fitting(objective.map.root)
        cdef size_t n_steps = (rows.n_rows - 1) // self.descent.batch_size + 1
        cdef const double *factors = <double *>dense_data(rate_factors, FTF_FLOAT64, n_steps)
        cdef double loss = 0
        cdef ftf_error error
        cdef ftf_status status
        with nogil:
            status = ftf_run_epoch(objective, &self.descent, rows, factors, &loss, &error)
        return loss_unless_diverged(status, loss, &error)

# The C catalogue's rows as dictionaries.

cdef dict defaults_of(const ftf_array_spec *specs, size_t count):
    return {
        specs[i].name: specs[i].default_value if specs[i].need == FTF_HAS_DEFAULT else None
        for i in range(count)
    }


cdef dict describe_output(const ftf_output_kind *kind):
    parameters = defaults_of(kind.parameters, kind.n_parameters)
    if kind.form == FTF_STEPS:
        thresholds = [ftf_default_thresholds[i] for i in range(FTF_N_DEFAULT_THRESHOLDS)]
        parameters = dict(zip(parameters, [tuple(thresholds), None]))
    return {
        "name": kind.name,
        "equation": kind.equation,
        "formula": kind.formula,
        "parameters": parameters,
    }


cdef dict describe_layer(const ftf_layer_kind *kind):
    cdef size_t count = ftf_count_arrays(kind)
    options = defaults_of(&kind.power, kind.power.name != NULL)
    if ftf_takes_metric(kind):
        options.update(metric="euclidean", metric_params=None)
    if kind.marginalizes:
        options["missing"] = "propagate"
    return {
        "name": kind.name,
        "equation": kind.equation,
        "family": kind.family,
        "formula": kind.formula,
        "output": str(kind.output) if kind.output else "identity",
        "arrays": defaults_of(kind.arrays, count),
        "optional_arrays": tuple(
            [kind.arrays[i].name for i in range(count) if kind.arrays[i].need == FTF_OPTIONAL]),
        "options": options,
        "takes_output_parameters": kind.takes_output_parameters,
        "parameter_count": kind.count,
        "reach": kind.reach,
        "separable": kind.separable,
        "symmetry": kind.symmetry,
        "source": kind.source,
    }


def output_rows():
    rows = []
    while ftf_output_kind_at(len(rows)):
        rows.append(describe_output(ftf_output_kind_at(len(rows))))
    return rows


def layer_rows():
    rows = []
    while ftf_layer_kind_at(len(rows)):
        rows.append(describe_layer(ftf_layer_kind_at(len(rows))))
    return rows


def metric_rows():
    cdef const ftf_metric_kind *kind
    rows = []
    while ftf_metric_kind_at(len(rows)):
        kind = ftf_metric_kind_at(len(rows))
        rows.append({
            "name": kind.name,
            "aliases": str(kind.aliases).split(),
            "parameters": defaults_of(kind.parameters, kind.n_parameters),
        })
    return rows

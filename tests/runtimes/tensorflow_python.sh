#!/bin/bash
# The Python that ./run installed, with TensorFlow and NumPy.
exec "$BFC_DEPS/tensorflow/bin/python" "$@"

# Every request that TensorFlow 2.19.1 made of its allocator while Keras trained
# a small transformer on sequences of varying length.
exports_files(["tf_keras_transformer_varlen.csv.gz"])

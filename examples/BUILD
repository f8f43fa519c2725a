# Every request that TensorFlow 2.19.1 made of its allocator while Keras trained
# a small transformer on sequences of varying length.
exports_files(["tf_keras_transformer_varlen.csv.gz"])

# PyTorch 2.10's snapshot of a fine-tune of a 1B Llama that ran out of 24 GiB in
# its first step, recorded on a stand-in driver.
exports_files(["llama_oom.pickle.gz"])

// A small convolutional network, built in memory so that it needs no file.
#ifndef BFC_EXAMPLES_RUNTIMES_SMALL_MODEL_H_
#define BFC_EXAMPLES_RUNTIMES_SMALL_MODEL_H_

#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace small_model {

inline constexpr int64_t kClasses = 10;

// The same values on every call.
inline Ort::Value RandomTensor(const std::vector<int64_t>& shape) {
  Ort::Value tensor = Ort::Value::CreateTensor<float>(
      Ort::AllocatorWithDefaultOptions(), shape.data(), shape.size());
  std::mt19937 random(1);
  std::uniform_real_distribution<float> uniform(-0.5, 0.5);
  std::generate_n(tensor.GetTensorMutableData<float>(),
                  tensor.GetTensorTypeAndShapeInfo().GetElementCount(),
                  [&] { return uniform(random); });
  return tensor;
}

inline std::vector<Ort::ValueInfo> Floats(const std::string& name,
                                          const std::vector<int64_t>& shape) {
  const Ort::TensorTypeAndShapeInfo tensor(ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
                                           shape);
  std::vector<Ort::ValueInfo> values;
  values.emplace_back(
      name, Ort::TypeInfo::CreateTensorInfo(tensor.GetConst()).GetConst());
  return values;
}

inline Ort::Model Build() {
  Ort::Graph graph;
  const auto weights = [&](const std::string& name,
                           const std::vector<int64_t>& shape) {
    Ort::Value tensor = RandomTensor(shape);
    graph.AddInitializer(name, tensor, /*data_is_external=*/false);
    return name;
  };
  const auto layer = [&](const std::string& op,
                         const std::vector<std::string>& inputs,
                         const std::string& output) {
    Ort::Node node(op, /*operator_domain=*/"", output, inputs, {output});
    graph.AddNode(node);
  };
  layer("Conv", {"images", weights("w1", {16, 3, 3, 3})}, "conv1");
  layer("Relu", {"conv1"}, "relu1");
  layer("Conv", {"relu1", weights("w2", {32, 16, 3, 3})}, "conv2");
  layer("Tanh", {"conv2"}, "tanh2");
  layer("GlobalAveragePool", {"tanh2"}, "pooled");
  layer("Flatten", {"pooled"}, "features");
  layer("MatMul", {"features", weights("w3", {32, kClasses})}, "logits");
  layer("Softmax", {"logits"}, "scores");

  std::vector<Ort::ValueInfo> inputs = Floats("images", {-1, 3, 32, 32});
  std::vector<Ort::ValueInfo> outputs = Floats("scores", {-1, kClasses});
  graph.SetInputs(inputs);
  graph.SetOutputs(outputs);
  Ort::Model model(std::vector<Ort::Model::DomainOpsetPair>{{"", 18}});
  model.AddGraph(graph);
  return model;
}

// The scores of a batch of random images.
inline std::vector<float> Run(Ort::Session& session, int64_t batch) {
  const Ort::Value images = RandomTensor({batch, 3, 32, 32});
  const char* input = "images";
  const char* output = "scores";
  const std::vector<Ort::Value> results =
      session.Run(Ort::RunOptions(), &input, &images, 1, &output, 1);
  const float* scores = results[0].GetTensorData<float>();
  return {scores, scores + batch * kClasses};
}

}  // namespace small_model

#endif  // BFC_EXAMPLES_RUNTIMES_SMALL_MODEL_H_

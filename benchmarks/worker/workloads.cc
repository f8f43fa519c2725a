#include "benchmarks/worker/workloads.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "timing/script.h"

namespace bfc::internal {
namespace {

using Random = std::mt19937_64;

Step AllocateAnySize(uint32_t slot, Random& random) {
  return {.bytes = 256 * (1 + (random() % 16)), .slot = slot};
}

std::vector<Step> Fill(uint32_t count, Random& random) {
  std::vector<Step> steps(count);
  for (uint32_t slot = 0; slot < count; ++slot) {
    steps[slot] = AllocateAnySize(slot, random);
  }
  return steps;
}

}  // namespace

Script Holes(uint32_t count) {
  Script script{.slots = (2 * count) + 1};
  for (uint32_t slot = 0; slot < script.slots; ++slot) {
    script.setup.push_back({.bytes = 1024, .slot = slot});
  }
  for (uint32_t slot = 1; slot < script.slots; slot += 2) {
    script.setup.push_back({.slot = slot});
  }
  for (int i = 0; i < 500; ++i) {
    script.loop.push_back({.bytes = 1536, .slot = 1});
    script.loop.push_back({.slot = 1});
  }
  return script;
}

Script FillAndFree(uint32_t count) {
  Random random(count);
  Script script{.loop = Fill(count, random), .slots = count};
  for (uint32_t slot = 0; slot < count; ++slot) {
    script.loop.push_back({.slot = slot});
  }
  std::shuffle(script.loop.begin() + count, script.loop.end(), random);
  return script;
}

Script Churn(uint32_t count) {
  Random random(count);
  Script script{.setup = Fill(count, random), .slots = count};
  // A slot comes up often enough that few get back the size they just had.
  for (uint32_t i = 0; i < 2 * count; ++i) {
    const auto slot = static_cast<uint32_t>(random() % count);
    script.loop.push_back({.slot = slot});
    script.loop.push_back(AllocateAnySize(slot, random));
  }
  return script;
}

void SaveScript(const Script& script, const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.write(reinterpret_cast<const char*>(script.loop.data()),
             std::span(script.loop).size_bytes());
  file.close();
}

Script SavedScript(const std::string& path) {
  Script script;
  script.loop.resize(std::filesystem::file_size(path) / sizeof(Step));
  std::ifstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.read(reinterpret_cast<char*>(script.loop.data()),
            std::span(script.loop).size_bytes());
  script.slots = std::ranges::max(script.loop, {}, &Step::slot).slot + 1;
  return script;
}

}  // namespace bfc::internal

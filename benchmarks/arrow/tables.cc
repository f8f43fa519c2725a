// Builds and concatenates tables on each of Arrow's pools and on bfc's, in
// turns and each time in a new process. Arguments are further options for bfc.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "arrow/array/builder_binary.h"
#include "arrow/array/builder_primitive.h"
#include "arrow/memory_pool.h"
#include "arrow/table.h"
#include "examples/runtimes/arrow_pool.h"

namespace {

using Table = std::shared_ptr<arrow::Table>;

// A row at a time, so that the columns' buffers grow side by side.
arrow::Result<Table> Build(int64_t rows, arrow::MemoryPool* pool) {
  constexpr std::string_view kText =
      "the quick brown fox jumps over the lazy dog";
  arrow::Int64Builder ids(pool);
  arrow::DoubleBuilder scores(pool);
  arrow::StringBuilder texts(pool);
  for (int64_t row = 0; row < rows; ++row) {
    ARROW_RETURN_NOT_OK(ids.Append(row));
    ARROW_RETURN_NOT_OK(scores.Append(static_cast<double>(row) / 2));
    ARROW_RETURN_NOT_OK(texts.Append(kText.substr(row % kText.size())));
  }
  arrow::ArrayVector columns(3);
  ARROW_RETURN_NOT_OK(ids.Finish(&columns[0]));
  ARROW_RETURN_NOT_OK(scores.Finish(&columns[1]));
  ARROW_RETURN_NOT_OK(texts.Finish(&columns[2]));
  return arrow::Table::Make(
      arrow::schema({arrow::field("id", arrow::int64()),
                     arrow::field("score", arrow::float64()),
                     arrow::field("text", arrow::utf8())}),
      columns);
}

arrow::Status Job(arrow::MemoryPool* pool) {
  std::mt19937 random(1);
  for (int round = 0; round < 3; ++round) {
    std::vector<Table> parts(4);
    for (Table& part : parts) {
      ARROW_ASSIGN_OR_RAISE(part, Build(500'000 + random() % 1'500'000, pool));
    }
    ARROW_ASSIGN_OR_RAISE(const Table whole,
                          arrow::ConcatenateTables(parts, {}, pool));
    ARROW_ASSIGN_OR_RAISE(const Table combined, whole->CombineChunks(pool));
    ARROW_RETURN_NOT_OK(combined->Validate());
  }
  return arrow::Status::OK();
}

arrow::Status RunOn(const std::string& name) {
  arrow::MemoryPool* pool = arrow::system_memory_pool();
  if (name == "jemalloc")
    ARROW_RETURN_NOT_OK(arrow::jemalloc_memory_pool(&pool));
  if (name == "mimalloc")
    ARROW_RETURN_NOT_OK(arrow::mimalloc_memory_pool(&pool));
  if (!name.starts_with("bfc")) return Job(pool);
  const auto ours = name == "bfc" ? std::make_unique<BfcPool>()
                                  : std::make_unique<BfcPool>(name.substr(4));
  return Job(ours.get());
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

int main(int count, char** arguments) {
  std::vector<std::string> pools = {"jemalloc", "mimalloc", "system", "bfc"};
  for (int index = 1; index < count; ++index)
    pools.push_back(std::string("bfc ") + arguments[index]);
  std::map<std::string, std::vector<double>> seconds;
  std::map<std::string, std::vector<double>> resident;
  for (int turn = 0; turn < 7; ++turn) {
    for (const std::string& pool : pools) {
      const auto start = std::chrono::steady_clock::now();
      if (fork() == 0) {
        const arrow::Status status = RunOn(pool);
        if (!status.ok())
          std::fprintf(stderr, "%s: %s\n", pool.c_str(),
                       status.ToString().c_str());
        _exit(status.ok() ? 0 : 1);
      }
      int status = 0;
      rusage usage{};
      if (wait3(&status, 0, &usage) < 0 || status != 0) return 1;
      seconds[pool].push_back(std::chrono::duration<double>(
                                  std::chrono::steady_clock::now() - start)
                                  .count());
      resident[pool].push_back(static_cast<double>(usage.ru_maxrss) / 1024);
    }
  }
  std::printf("%-24s %8s %20s\n", "pool", "seconds", "peak resident, MiB");
  for (const std::string& pool : pools) {
    std::printf("%-24s %8.3f %20.0f\n", pool.c_str(), Median(seconds[pool]),
                Median(resident[pool]));
  }
}

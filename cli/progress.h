#ifndef BFC_CLI_PROGRESS_H_
#define BFC_CLI_PROGRESS_H_

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

namespace bfc::cli {

// A bar on standard error, if that is a terminal and the work takes long. It is
// wiped when destroyed, so print the answer after that.
class Progress {
 public:
  explicit Progress(std::string_view label);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  // `done` runs from 0 to 1.
  void Update(double done);
  std::function<void(double)> Callback() {
    return [this](double done) { Update(done); };
  }

 private:
  std::string label_;
  std::chrono::steady_clock::time_point next_draw_;
  bool on_terminal_;
  bool drawn_ = false;
};

}  // namespace bfc::cli

#endif  // BFC_CLI_PROGRESS_H_

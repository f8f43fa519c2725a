#include "cli/progress.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <iostream>
#include <string_view>

#include "cli/text.h"
#include "indicators/progress_bar.hpp"

namespace bfc::cli {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

Progress::Progress(std::string_view label)
    : label_(CutToWidth(label, 36) + " "),
      next_draw_(steady_clock::now() + milliseconds(300)),
      on_terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (drawn_) std::cerr << "\r\033[K" << std::flush;
}

void Progress::Update(double done) {
  if (!on_terminal_ || steady_clock::now() < next_draw_) return;
  next_draw_ = steady_clock::now() + milliseconds(100);
  drawn_ = true;
  namespace option = indicators::option;
  indicators::ProgressBar bar(option::BarWidth{30}, option::PrefixText{label_},
                              option::ShowPercentage{true},
                              option::Stream{std::cerr});
  // At 100 the bar would end its line, and could not be wiped.
  bar.set_progress(static_cast<size_t>(std::clamp(100 * done, 0.0, 99.0)));
}

}  // namespace bfc::cli

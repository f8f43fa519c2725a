#include "dump/analysis/account.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "allocator/state/circumstances.h"
#include "allocator/state/figures.h"
#include "allocator/state/platform.h"
#include "allocator/state/quantities.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"

namespace bfc {
namespace {

using Part = Account::Part;
using Row = Account::Row;

constexpr size_t kMostProcesses = 8;

// Rounds down, and gives what is left over to the rows that lost the most.
void ShareOut(std::vector<Row>& rows) {
  double total = 0;
  for (const Row& row : rows) total += static_cast<double>(row.bytes.middle());
  if (total == 0) return;
  std::vector<std::pair<double, Row*>> losses;
  int left = 1000;
  for (Row& row : rows) {
    const double exact = 1000 * static_cast<double>(row.bytes.middle()) / total;
    row.permille = static_cast<int>(exact);
    left -= *row.permille;
    losses.emplace_back(exact - *row.permille, &row);
  }
  std::ranges::stable_sort(losses, std::ranges::greater(),
                           &std::pair<double, Row*>::first);
  for (int i = 0; i < left; ++i) ++*losses[i % losses.size()].second->permille;
}

class Accountant {
 public:
  Accountant(const State& state, const Figures& figures)
      : state_(state),
        figures_(figures),
        has_device_(figures.device_bytes.has_value()) {}

  Account Finish() && {
    account_.remarks = state_.circumstances.remarks;
    AddPool();
    if (has_device_) {
      AddDevice();
    } else {
      AddLimit();
    }
    if (account_.whole) Balance(*account_.whole);
    return std::move(account_);
  }

 private:
  void Add(Part part, std::string label, const std::optional<ByteRange>& bytes,
           std::string detail = "") {
    if (!bytes) return;
    account_.rows.push_back(
        {part, std::move(label), *bytes, std::nullopt, std::move(detail)});
  }

  ByteRange Sum() const {
    ByteRange sum;
    for (const Row& row : account_.rows) sum = sum + row.bytes;
    return sum;
  }

  // What the rows so far leave of the whole, unless that may be mere rounding.
  void AddRest(Part part, std::string label, std::string detail = "") {
    const ByteRange rest = *account_.whole - Sum();
    if (rest.low != 0) Add(part, std::move(label), rest, std::move(detail));
  }

  std::string Pieces() const {
    std::vector<std::string> parts;
    const auto pieces = std::ranges::count_if(
        state_.chunks,
        [](const Chunk& chunk) { return !chunk.in_use && !chunk.pending(); });
    if (state_.complete && pieces != 0) {
      parts.push_back(absl::StrCat(pieces, pieces == 1 ? " piece" : " pieces"));
    }
    if (const auto& largest = figures_.largest_free_bytes;
        largest && largest->high != 0 && !(state_.complete && pieces == 1)) {
      parts.push_back(absl::StrCat("largest ", FormatRange(*largest)));
    }
    return absl::StrJoin(parts, ", ");
  }

  void AddPool() {
    if (figures_.bytes_in_use && figures_.padding_bytes) {
      Add(Part::kTensors, "requested by tensors",
          *figures_.bytes_in_use - *figures_.padding_bytes);
      Add(Part::kPadding, "padding", figures_.padding_bytes);
    } else if (figures_.bytes_in_use) {
      Add(Part::kTensors, has_device_ ? "tensors" : "in use",
          figures_.bytes_in_use);
    } else if (FaceValue(figures_.pool_bytes)) {
      Add(Part::kPool, "the pool", figures_.pool_bytes, "in use or idle");
      return;
    }
    if (!figures_.free_bytes) return;

    uint64_t pending = 0;
    uint64_t waiting = 0;
    for (const Chunk& chunk : state_.chunks) {
      if (chunk.pending()) pending += chunk.size;
      waiting += chunk.pending();
    }
    const ByteRange in_graphs =
        figures_.private_free_bytes.value_or(ByteRange{});
    // Taking out a rounded part does not widen what it was added to.
    const ByteRange apart = in_graphs + ByteRange::Exactly(pending);
    const ByteRange free = *figures_.free_bytes;
    const uint64_t low = free.low - std::min(free.low, apart.low);
    const uint64_t high = free.high - std::min(free.high, apart.high);
    Add(Part::kIdle,
        figures_.device_free_bytes || has_device_ ? "idle in the pool"
                                                  : "free in the pool",
        ByteRange{std::min(low, high), std::max(low, high)},
        in_graphs.high == 0 ? Pieces() : "");
    if (pending != 0) {
      Add(Part::kPending, "pending", ByteRange::Exactly(pending),
          absl::StrCat(waiting, waiting == 1 ? " chunk" : " chunks",
                       " waiting for a stream"));
    }
    if (in_graphs.high != 0) {
      Add(Part::kGraphPools, "idle in graph pools", in_graphs);
    }
  }

  void AddProcesses() {
    std::vector<OtherProcess> others = state_.circumstances.other_processes;
    std::ranges::stable_sort(
        others, std::ranges::greater(),
        [](const OtherProcess& other) { return other.bytes.low; });
    ByteRange rest;
    for (size_t i = 0; i < others.size(); ++i) {
      if (i < kMostProcesses) {
        Add(Part::kOtherProcess, absl::StrCat("process ", others[i].id),
            others[i].bytes);
      } else {
        rest = rest + others[i].bytes;
      }
    }
    if (others.size() > kMostProcesses) {
      Add(Part::kOtherProcess,
          absl::StrCat("other processes (", others.size() - kMostProcesses,
                       ")"),
          rest);
    }
  }

  std::string CapDetail() const {
    if (!figures_.cap_bytes) return "";
    return absl::StrCat("the job's cap is ", FormatFigure(*figures_.cap_bytes));
  }

  void AddDevice() {
    const Platform platform = PlatformOf(state_);
    account_.whole = figures_.device_bytes;
    account_.title = absl::StrCat(
        platform == Platform::kApple ? "Where the memory that Metal may use ("
        : IsHost(platform)           ? "Where the machine's memory ("
                                     : "Where the device's memory (",
        FormatFigure(*account_.whole), ") is");
    const bool has_tensors = !account_.rows.empty();
    const bool has_pool =
        has_tensors && (figures_.free_bytes || figures_.pool_bytes);
    if (!has_tensors && figures_.pool_bytes) {
      // Of a message that is cut before the pool's own figures.
      const uint64_t own = figures_.pool_bytes->high;
      Add(Part::kPool, "this process", ByteRange{own - own / 1000, own});
    }
    Add(Part::kOwnOutside, "this process, outside the pool",
        figures_.own_outside_bytes,
        platform == Platform::kApple ? "Metal's own buffers"
                                     : "context, libraries");
    AddProcesses();
    if (!figures_.device_free_bytes) {
      if (!account_.rows.empty()) {
        AddRest(Part::kUnexplained,
                has_pool ? "free, or outside the pool" : "not stated",
                CapDetail());
      }
      return;
    }
    Add(Part::kFree, "free", figures_.device_free_bytes, CapDetail());
    const size_t free_row = account_.rows.size() - 1;
    if (has_pool && !figures_.own_outside_bytes) {
      AddRest(Part::kOutside, "outside the pool",
              state_.circumstances.other_processes.empty()
                  ? "its context, or others"
                  : "");
    } else if (has_pool || figures_.pool_bytes) {
      AddRest(Part::kOutside, "the driver, or unlisted");
    } else {
      AddRest(Part::kUnexplained, has_tensors
                                      ? "idle in the pool, or outside it"
                                      : "taken, by this job or others");
    }
    std::swap(account_.rows[free_row], account_.rows.back());
  }

  void AddLimit() {
    const bool has_tensors = figures_.bytes_in_use || figures_.pool_bytes;
    const bool has_pool =
        (figures_.bytes_in_use && figures_.free_bytes) || figures_.pool_bytes;
    const std::optional<ByteRange> room = RoomOf(figures_);
    if (!FaceValue(figures_.limit_bytes)) {
      account_.title = "Where the memory went";
      if (has_pool && !room && !figures_.own_outside_bytes) {
        account_.whole = PoolOf(figures_);
        account_.title =
            absl::StrCat("Where the pool of ", FormatRange(*account_.whole),
                         " went (the file gives no limit)");
      }
      Add(Part::kOwnOutside, "this process, outside the pool",
          figures_.own_outside_bytes);
      if (figures_.device_free_bytes) {
        Add(Part::kFree, "free on the device", figures_.device_free_bytes);
      } else if (FaceValue(figures_.room_bytes)) {
        Add(Part::kFree, "never obtained", room, "the limit allowed it");
      }
      return;
    }

    account_.whole = figures_.limit_bytes;
    const std::string limit = FormatRange(*account_.whole);
    if (state_.circumstances.clues.Has(Clue::kLimitIsInferred)) {
      account_.title = absl::StrCat(
          "Where the memory within the pool's reach (", limit, ") is");
      Add(Part::kFree, "free on the device", figures_.device_free_bytes);
      account_.remarks.push_back(absl::StrCat(
          "A snapshot records neither the card's size nor a cap. If the card "
          "has much more than ",
          limit, ", another process or this one's libraries held the rest."));
      return;
    }
    account_.title =
        absl::StrCat("Where the ", figures_.cap_bytes ? "job's cap" : "limit",
                     " of ", limit, " went");
    if (has_pool || figures_.room_bytes) {
      // Unlike RoomOf(), this keeps what is less than a page.
      const ByteRange unused =
          has_pool && (!figures_.room_bytes || figures_.page_size)
              ? *account_.whole - PoolOf(figures_)
              : *figures_.room_bytes;
      Add(Part::kFree, figures_.page_size ? "not held" : "never obtained",
          unused, unused.high != 0 ? "within the limit, outside the pool" : "");
    }
    if (has_tensors || figures_.room_bytes) {
      AddRest(Part::kUnexplained,
              has_tensors ? "not in use" : "the pool, in use or free");
    }
  }

  // Gives the rows their shares, if they are exact enough and add up.
  void Balance(ByteRange whole) {
    const ByteRange sum = Sum();
    if (sum.low > whole.high) {
      account_.remarks.push_back(absl::StrCat(
          "These figures disagree: they come to ", FormatFigure(sum),
          ", which is more than the ", FormatFigure(whole),
          " that there is, so they have no shares.",
          state_.circumstances.clues.Has(Clue::kWindows)
              ? " On Windows the driver moves the excess to RAM."
              : ""));
      return;
    }
    const auto is_sharp = [whole](const Row& row) {
      return row.bytes.high - row.bytes.low <= whole.high / 25;
    };
    if (Overlap(sum, whole) && std::ranges::all_of(account_.rows, is_sharp)) {
      ShareOut(account_.rows);
    }
  }

  const State& state_;
  const Figures& figures_;
  const bool has_device_;
  Account account_;
};

}  // namespace

Account AccountFor(const State& state, const Figures& figures) {
  return Accountant(state, figures).Finish();
}

std::string_view PartName(Part part) {
  switch (part) {
    case Part::kTensors:
      return "tensors";
    case Part::kPadding:
      return "padding";
    case Part::kIdle:
      return "idle";
    case Part::kPending:
      return "pending";
    case Part::kGraphPools:
      return "graph_pools";
    case Part::kPool:
      return "pool";
    case Part::kOwnOutside:
      return "own_outside";
    case Part::kOtherProcess:
      return "other_process";
    case Part::kOutside:
      return "outside";
    case Part::kFree:
      return "free";
    case Part::kUnexplained:
      break;
  }
  return "unexplained";
}

}  // namespace bfc

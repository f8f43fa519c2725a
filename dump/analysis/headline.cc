#include "dump/analysis/headline.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "allocator/state/circumstances.h"
#include "allocator/state/figures.h"
#include "allocator/state/platform.h"
#include "allocator/state/quantities.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"
#include "dump/analysis/diagnosis.h"
#include "dump/analysis/explain_state.h"

namespace bfc {
namespace {

class Writer {
 public:
  Writer(const State& state, const Diagnosis& diagnosis)
      : state_(state),
        told_(state.circumstances),
        diagnosis_(diagnosis),
        figures_(diagnosis.figures) {}

  std::string Write(const Findings& findings) const {
    const Trouble trouble = diagnosis_.trouble;
    std::vector<std::string> sentences = {BarelyFree()};
    if (std::string cause = CauseSentence(findings); !cause.empty()) {
      sentences.insert(sentences.end(), {cause, told_.meaning});
    } else if (!told_.meaning.empty()) {
      sentences.push_back(told_.meaning + LargestBuffer());
    } else {
      sentences.push_back(VerdictSentence());
    }
    if (trouble != Trouble::kAbsurdSize && trouble != Trouble::kCapped &&
        trouble != Trouble::kDeviceHadRoom) {
      sentences.push_back(AlsoOutside());
    }
    std::erase(sentences, "");
    return absl::StrJoin(sentences, " ");
  }

 private:
  std::string Request() const {
    const ByteRange request = *figures_.failed_request_bytes;
    return request.high == kAnything.high
               ? "the request"
               : "the request for " + FormatFigure(request);
  }

  // "8.00 GiB (10% of the device)".
  std::string Portion(ByteRange bytes) const {
    const std::optional<uint64_t> whole = FaceValue(figures_.device_bytes);
    if (whole.value_or(0) == 0 || !FaceValue(bytes)) return FormatFigure(bytes);
    return absl::StrFormat(
        "%s (%.0f%% of the %s)", FormatFigure(bytes),
        100 * static_cast<double>(bytes.middle()) / static_cast<double>(*whole),
        PlatformOf(state_) == Platform::kApple ? "limit" : "device");
  }

  std::string BarelyFree() const {
    if (!diagnosis_.barely_free) return "";
    return absl::StrCat("The device was as good as full: the ",
                        FormatFigure(*diagnosis_.barely_free),
                        " that it reported free is barely enough for this "
                        "request, and a driver keeps some back.");
  }

  // "process 17 holds", "processes 17 and 18 hold", with the largest first.
  std::string OthersHold() const {
    std::vector<OtherProcess> others = told_.other_processes;
    std::ranges::stable_sort(
        others, std::ranges::greater(),
        [](const OtherProcess& other) { return other.bytes.low; });
    constexpr size_t kMostNamed = 3;
    std::vector<std::string> names;
    for (size_t i = 0; i < std::min(others.size(), kMostNamed); ++i) {
      names.push_back(absl::StrCat(others[i].id));
    }
    if (others.size() > kMostNamed) {
      names.push_back(absl::StrCat(others.size() - kMostNamed, " more"));
    }
    if (names.size() == 1) return absl::StrCat("process ", names[0], " holds");
    const std::string last = names.back();
    names.pop_back();
    return absl::StrCat("processes ", absl::StrJoin(names, ", "), " and ", last,
                        " hold");
  }

  bool NamesOthers(ByteRange bytes) const {
    ByteRange listed;
    for (const OtherProcess& other : told_.other_processes) {
      listed = listed + other.bytes;
    }
    return listed.high != 0 && listed == bytes;
  }

  std::string OthersHoldIt() const {
    const ByteRange held =
        diagnosis_.others_outside.value_or(*figures_.outside_bytes);
    std::string sentence;
    if (NamesOthers(held)) {
      sentence = absl::StrCat(told_.other_processes.size() == 1
                                  ? "Another process holds the memory: "
                                  : "Other processes hold the memory: ",
                              OthersHold(), " ", Portion(held), ".");
    } else {
      sentence = absl::StrCat(
          "Something else holds the memory: ", Portion(held),
          figures_.own_outside_bytes
              ? " is taken by processes that the message does not list, as "
                "happens in a container."
              : " is taken outside this job's pool, by another process or by "
                "another framework in this one.");
    }
    return sentence + WhatWasLeft();
  }

  std::string WhatWasLeft() const {
    if (!told_.meaning.empty() || diagnosis_.barely_free ||
        !figures_.device_free_bytes) {
      return "";
    }
    if (figures_.device_free_bytes->high == 0) {
      return absl::StrCat(" Nothing was free for ", Request(), ".");
    }
    return absl::StrCat(" Only ", FormatFigure(*figures_.device_free_bytes),
                        " was free for ", Request(), ".");
  }

  std::string_view WhatIsOwnOutside() const {
    return PlatformOf(state_) == Platform::kApple
               ? "Metal's compiled graphs and their scratch buffers"
               : "its context, communication buffers, graphs and other "
                 "libraries";
  }

  std::string Capped() const {
    return absl::StrCat("The job's own cap stopped it: it may take ",
                        FormatFigure(*figures_.cap_bytes),
                        ", which has no room for ", Request(),
                        ", while the device had ",
                        FormatFigure(*figures_.device_free_bytes), " free.");
  }

  std::string DeviceHadRoom() const {
    return absl::StrCat(
        "The device was not full: it had ",
        FormatFigure(*figures_.device_free_bytes), " free, yet ", Request(),
        " was refused. ",
        told_.clues.Has(Clue::kLimitIsInferred)
            ? "Most likely the job set a cap on itself, which a snapshot does "
              "not record."
        : told_.clues.Has(Clue::kWindows)
            ? "On Windows and WSL, memory on the card also needs as much RAM "
              "or page file, which is what usually runs out."
            : "The figures do not tell why.");
  }

  // Empty if the verdict says it all.
  std::string CauseSentence(const Findings& findings) const {
    switch (diagnosis_.trouble) {
      case Trouble::kAbsurdSize:
        return Headline(figures_);
      case Trouble::kOverIntelLimit:
        return absl::StrCat("One buffer is too large: ", Request(),
                            " is over the 4 GiB that most of Intel's cards "
                            "allow for one allocation. The card was not full.");
      case Trouble::kCapped:
        return Capped();
      case Trouble::kDeviceHadRoom:
        return DeviceHadRoom();
      case Trouble::kOthersHoldIt:
        return OthersHoldIt();
      case Trouble::kOwnOutside:
        return absl::StrCat(
            "This process holds the memory outside its pool of tensors: ",
            Portion(*diagnosis_.own_outside), " went to ", WhatIsOwnOutside(),
            ".", WhatWasLeft());
      case Trouble::kLeak:
        return findings.leak ? findings.leak->sentence : "";
      case Trouble::kGraphPools:
        return absl::StrCat(
            "CUDA graphs keep the memory: ",
            Portion(*figures_.private_free_bytes),
            " lies idle in graph pools, which nothing else may use while the "
            "graphs live. That would hold ",
            Request(), ".");
      case Trouble::kOtherStream:
        return absl::StrCat(
            "Another stream keeps the memory: it has an idle piece of ",
            FormatFigure(*figures_.other_stream_hole_bytes),
            ", which would hold ", Request(),
            ", but a stream's memory serves only that stream.");
      default:
        return "";
    }
  }

  std::string VerdictSentence() const {
    const Platform platform = PlatformOf(state_);
    if (diagnosis_.trouble == Trouble::kNone) return Headline(figures_);
    if (told_.function_bytes && diagnosis_.trouble == Trouble::kUnknown) {
      if (diagnosis_.function_is_small) {
        return absl::StrCat(
            "The memory was taken before this function ran: it needs only ",
            FormatFigure(*told_.function_bytes), ", yet ", Request(),
            " failed. The log does not show by what.");
      }
      return absl::StrCat(
          "One compiled function needs ", FormatFigure(*told_.function_bytes),
          " by itself, and ", Request(), " failed.", LargestBuffer());
    }
    if (platform == Platform::kPinnedHost) {
      return absl::StrCat(
          "Pinned host memory ran out, not the GPU's. ",
          figures_.backing_refused == true &&
                  diagnosis_.trouble == Trouble::kUnknown
              ? absl::StrCat("The system refused ", Request(), ".")
              : Headline(figures_));
    }
    if (platform == Platform::kHost && figures_.backing_refused == true &&
        diagnosis_.trouble == Trouble::kUnknown) {
      return absl::StrCat(
          "The machine's RAM ran out, not a GPU's memory: the "
          "system refused ",
          Request(), ".");
    }
    return absl::StrCat(Headline(figures_), LargestBuffer(),
                        platform == Platform::kHost
                            ? " This pool is the machine's RAM, not a GPU's."
                            : "");
  }

  std::string LargestBuffer() const {
    if (told_.listed_buffers.empty() || told_.listed_buffers[0].line.empty() ||
        diagnosis_.function_is_small) {
      return "";
    }
    const ListedBuffers& largest = told_.listed_buffers[0];
    return absl::StrCat(" The function's largest buffer takes ",
                        FormatFigure(largest.size), ", at ", largest.line, ".");
  }

  // What is held outside, where that is much and not the trouble itself.
  std::string AlsoOutside() const {
    std::vector<std::string> sentences;
    if (const auto& held = diagnosis_.others_outside;
        held && diagnosis_.trouble != Trouble::kOthersHoldIt &&
        told_.meaning.empty()) {
      sentences.push_back(NamesOthers(*held)
                              ? absl::StrCat("Besides, ", OthersHold(), " ",
                                             Portion(*held), ".")
                              : absl::StrCat("Besides, ", Portion(*held),
                                             " is taken outside the pool."));
    }
    if (const auto& held = diagnosis_.own_outside;
        held && diagnosis_.trouble != Trouble::kOwnOutside) {
      sentences.push_back(
          absl::StrCat("This process itself holds ", Portion(*held),
                       " outside the pool, for ", WhatIsOwnOutside(), "."));
    }
    return absl::StrJoin(sentences, " ");
  }

  const State& state_;
  const Circumstances& told_;
  const Diagnosis& diagnosis_;
  const Figures& figures_;
};

}  // namespace

TroubleNames NamesOf(const State& state, Trouble trouble) {
  switch (trouble) {
    case Trouble::kNone:
      return {"no failure", "No failed request"};
    case Trouble::kAbsurdSize:
      return {"absurd size", "Out of memory: the size is absurd"};
    case Trouble::kOneTensor:
    case Trouble::kOverIntelLimit:
      return {"too large", "Out of memory: one request is too large"};
    case Trouble::kCapped:
      return {"capped", "Out of memory: the job's own cap"};
    case Trouble::kDeviceHadRoom:
      return {"device had room", "Out of memory, though the device had room"};
    case Trouble::kOthersHoldIt:
      return {"held outside", "Out of memory: something else holds it"};
    case Trouble::kOwnOutside:
      return {"held outside", "Out of memory: held outside the pool"};
    case Trouble::kLeak:
      return {"leak", "Out of memory: a leak"};
    case Trouble::kGraphPools:
      return {"graph pools", "Out of memory: CUDA graphs keep it"};
    case Trouble::kOtherStream:
      return {"other stream", "Out of memory: another stream keeps it"};
    case Trouble::kFull:
      return {"full", "Out of memory: the job has to shrink"};
    case Trouble::kFragmented:
      return {"fragmentation", "Out of memory: fragmentation"};
    case Trouble::kPadding:
      return {"padding", "Out of memory: padding"};
    case Trouble::kNotYetSafe:
      return {"fits", "The request fits"};
    case Trouble::kWouldGrow:
      return {"would grow", "The pool would have to grow"};
    case Trouble::kRefused:
      return {"growth refused", "Out of memory: growth refused"};
    case Trouble::kUnknown:
      break;
  }
  if (IsHost(PlatformOf(state))) return {"host memory", "Out of host memory"};
  return {"unknown", "Out of memory: too few figures"};
}

std::string HeadlineFor(const State& state, const Diagnosis& diagnosis,
                        const Findings& findings) {
  return Writer(state, diagnosis).Write(findings);
}

}  // namespace bfc

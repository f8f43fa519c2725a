// Every sample file gets one answer, whichever way it is asked.
#include <zlib.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "tests/cli/run_bfc.h"

namespace bfc {
namespace {

using ::nlohmann::json;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

std::string OneLine(std::string_view text) {
  return absl::StrJoin(
      absl::StrSplit(text, absl::ByAnyChar(" \n"), absl::SkipEmpty()), " ");
}

// The entries of `reports` or `traces` that the worst one is among.
std::vector<json> Leads(const json& answer) {
  std::vector<json> leads;
  for (const json& report : answer["reports"]) {
    if (report["verdict"] != "none") leads.push_back(report);
  }
  if (!leads.empty()) return leads;
  return answer[answer["traces"].empty() ? "reports" : "traces"];
}

std::string Words(const json& entry) {
  return entry["headline"].dump() + entry["advice"].dump() +
         entry["trials"].dump();
}

// Whether `text` has the headline, and just this advice in this order.
bool Shows(const std::string& text, const json& entry) {
  std::string advice;
  for (const json& item : entry["advice"]) {
    absl::StrAppend(&advice, " - ", item.get<std::string>());
  }
  const std::string line = OneLine(text);
  const size_t at = line.find(OneLine(entry["headline"].get<std::string>()));
  if (at == std::string::npos) return false;
  const size_t list = advice.empty() ? at : line.find(OneLine(advice), at);
  return list != std::string::npos &&
         (advice.empty() ||
          !line.substr(list + OneLine(advice).size()).starts_with(" - "));
}

class OneAnswerTest : public testing::Test {
 protected:
  std::string Text(const std::string& arguments) {
    const Ran ran = here_.Run("bfc " + arguments);
    EXPECT_EQ(ran.status, 0) << arguments << ran.err;
    return ran.out;
  }
  json Ask(const std::string& arguments) {
    return json::parse(Text(arguments + " --json"));
  }
  json Page(const std::string& file) {
    const std::string page = Text("view -o - " + file);
    const size_t start = page.find('>', page.find("id=\"payload\"")) + 1;
    std::string deflated;
    EXPECT_TRUE(absl::Base64Unescape(
        page.substr(start, page.find('<', start) - start), &deflated));
    uLongf size = 200 * deflated.size();
    std::string text(size, '\0');
    EXPECT_EQ(uncompress(reinterpret_cast<Bytef*>(text.data()), &size,
                         reinterpret_cast<const Bytef*>(deflated.data()),
                         deflated.size()),
              Z_OK);
    text.resize(size);
    return json::parse(text);
  }

  void CheckAnalyzeAndPage(const std::string& file, const json& answer) {
    const std::string text = Text("analyze " + file);
    const std::vector<json> leads = Leads(answer);
    EXPECT_TRUE(std::ranges::any_of(leads, [&](const json& lead) {
      return Shows(text, lead);
    })) << text;
    const std::vector<std::string> lines = absl::StrSplit(text, '\n');
    if (leads.size() == 1) {
      EXPECT_LE(lines.size() - 1, 30) << text;
      for (const std::string& line : lines) EXPECT_LE(line.size(), 100) << line;
    }

    const json page = Page(file);
    for (const auto& [ours, theirs] :
         {std::pair("reports", "reports"), std::pair("traces", "histories")}) {
      std::vector<std::string> printed;
      std::vector<std::string> drawn;
      for (const json& entry : answer[ours]) printed.push_back(Words(entry));
      for (const json& entry : page[theirs]) drawn.push_back(Words(entry));
      EXPECT_THAT(drawn, testing::UnorderedElementsAreArray(printed));
    }
    for (const json& lead : leads) {
      EXPECT_LE(lead["advice"].size(), 3);
      for (const json& trial : lead["trials"]) {
        if (trial["runs"] != false) continue;
        const auto change = trial["change"].get<std::string>();
        EXPECT_THAT(lead["advice"].dump(),
                    Not(HasSubstr(absl::StripPrefix(
                        change, "PYTORCH_CUDA_ALLOC_CONF="))));
      }
    }
  }

  void CheckReplayAndFit(const std::string& file, const json& lead) {
    for (const std::string command :
         {"replay ", "fit --policy compact --growth paged "}) {
      EXPECT_EQ(Words(Ask(command + file)), Words(lead)) << command;
      const std::string text = Text(command + file);
      EXPECT_TRUE(Shows(text, lead)) << text;
    }
  }

  // A sample snapshot with one more key, whose value is {name: text}.
  std::string WithKey(const std::string& job, const std::string& key,
                      const std::string& name, const std::string& text) {
    const auto pickled = [](const std::string& value) {
      const auto size = static_cast<uint32_t>(value.size());
      return "X" + std::string(reinterpret_cast<const char*>(&size), 4) + value;
    };
    here_.Write("tail", absl::StrCat(pickled(key), "}", pickled(name),
                                     pickled(text), "ss."));
    // A key that is there already gets another first letter.
    here_.Run(absl::StrCat("gzip -dc ", Job(job), " | head -c -1 | LC_ALL=C ",
                           "sed s/", key, "/_", key.substr(1),
                           "/ | cat - tail > more.pickle"));
    return "more.pickle";
  }
  std::string WithMessage(const std::string& job, const std::string& message) {
    return WithKey(job, "bfc", "message", message);
  }

  static std::string Job(const std::string& name) {
    return absl::StrCat("$DATA/tests/data/", name, ".pickle.gz");
  }

  Workspace here_;
};

TEST_F(OneAnswerTest, EverySampleHasOneHeadlineAndOneOrderOfAdvice) {
  int files = 0;
  int deaths = 0;
  for (const char* folder : {"tests/data", "examples"}) {
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(folder)) {
      const std::string path = entry.path().string();
      if (entry.is_directory() || path.ends_with("truth.csv") ||
          path.ends_with(".md") || path.ends_with("peaks.csv")) {
        continue;
      }
      SCOPED_TRACE(path);
      ++files;
      here_.Run(absl::StrCat("ln -sf $DATA/", path, " sample"));
      const json answer = Ask("analyze sample");
      CheckAnalyzeAndPage("sample", answer);
      if (answer["traces"].size() != 1) continue;
      // A replay shows no failure that the job survived.
      const json lead = Leads(answer).at(0);
      const bool failed = lead.contains("verdict");
      if (failed && lead["advice"] != answer["traces"][0]["advice"]) continue;
      CheckReplayAndFit("sample", lead);
      deaths += failed;
      EXPECT_EQ(here_.Run("bfc replay sample --fail-on-oom").status, failed);
    }
  }
  EXPECT_GT(files, 90);
  EXPECT_GT(deaths, 15);
}

TEST_F(OneAnswerTest, TheHeadlineFollowsFromTheTrials) {
  const json saved = Ask("analyze " + Job("pytorch/llama_36GiB"))["reports"][0];
  EXPECT_THAT(saved["headline"], Not(HasSubstr("has to shrink")));
  EXPECT_EQ(saved["trials"][0]["runs"], true);
  EXPECT_THAT(saved["advice"][0], AllOf(HasSubstr("expandable_segments:True"),
                                        HasSubstr("ends at the failure")));

  // Its last request passes with expandable segments, and a later one fails.
  const json doomed =
      Ask("analyze " + Job("pytorch/llama_32GiB"))["reports"][0];
  ASSERT_EQ(doomed["trials"].size(), 5);
  for (const json& trial : doomed["trials"]) EXPECT_NE(trial["runs"], true);
  EXPECT_THAT(doomed["advice"].dump(), Not(HasSubstr("ALLOC_CONF")));
  EXPECT_THAT(doomed["ruled_out"], StartsWith("No setting is likely to help"));
}

TEST_F(OneAnswerTest, FullHasTheRest) {
  const std::string job = Job("pytorch/llama_36GiB");
  const std::string full = Text("analyze --full " + job);
  for (const char* section : {"Tried by replay", "The pool", "Free pieces"}) {
    EXPECT_THAT(full, HasSubstr(absl::StrCat("\n", section)));
    EXPECT_THAT(Text("analyze " + job),
                Not(HasSubstr(absl::StrCat("\n", section))));
  }
  const std::string log =
      "analyze --full $DATA/examples/logs/tensorflow.log.gz";
  const json report = Ask(log)["reports"][0];
  EXPECT_GT(report["advice"].size(), 3);
  EXPECT_TRUE(Shows(Text(log), report));
}

TEST_F(OneAnswerTest, AModelThatOutgrowsTheCardGetsNoAdviceOnTheBatch) {
  // Dies of Adam's first moment. The second would take the model to 400 MiB.
  const std::string torch = " @ site-packages/torch/";
  here_.Write("t.csv", absl::StrCat("op,id,bytes,name\n", "a,1,104857600,to",
                                    torch, "nn/modules/module.py:9 _apply\n",
                                    "a,2,4194304,linear", torch,
                                    "nn/modules/module.py:1787 _call_impl\n",
                                    "a,3,104857600,mm", torch,
                                    "autograd/__init__.py:3 backward\n",
                                    "f,2,,\n", "x,,104857600,zeros_like", torch,
                                    "optim/adam.py:178 _init_group\n"));
  const json report = Ask("replay t.csv --limit 250MiB");
  EXPECT_THAT(report["headline"], AllOf(StartsWith("The model cannot fit"),
                                        HasSubstr("at least 400.0 MiB")));
  EXPECT_THAT(report["advice"].dump(),
              AllOf(HasSubstr("LoRA"), Not(HasSubstr("smaller batch"))));
}

TEST_F(OneAnswerTest, TheMessageInASnapshotNamesAnotherProcess) {
  const json report = Ask("analyze " + WithMessage("pytorch/llama_24GiB", R"(
      CUDA out of memory. Tried to allocate 3.79 GiB. GPU 0 has a total capacity
      of 80.00 GiB of which 1.70 GiB is free. Process 4417 has 55.60 GiB memory
      in use. Including non-PyTorch memory, this process has 22.70 GiB memory in
      use. Of the allocated memory 22.24 GiB is allocated by PyTorch, and 60.00
      MiB is reserved by PyTorch but unallocated.)"))["reports"][0];
  EXPECT_EQ(report["cause"], "held_outside");
  EXPECT_THAT(report["headline"], HasSubstr("process 4417 holds 55.60 GiB"));
  EXPECT_THAT(report["advice"][0], HasSubstr("process 4417"));
  EXPECT_GT(report["kinds"]["activations"], 0);
}

TEST_F(OneAnswerTest, AMessageIsTheReportWhereTheAllocatorNeverFailed) {
  const std::string file =
      WithMessage("kinds/tied_embedding",
                  "RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when "
                  "calling `cublasCreate(handle)`");
  EXPECT_THAT(Text("analyze " + file), HasSubstr("The BLAS library found no"));
}

TEST_F(OneAnswerTest, AJobOnBfcGetsNoSettingThatItCannotTake) {
  const std::string file = WithKey("pytorch/expand", "allocator_settings",
                                   "PYTORCH_CUDA_ALLOC_CONF", "backend:bfc");
  EXPECT_THAT(Text("analyze --full " + file),
              AllOf(HasSubstr("A page of the GPU"), Not(HasSubstr("xpandable")),
                    Not(HasSubstr("page_size"))));
}

TEST_F(OneAnswerTest, RealJobsGetTheirOwnCure) {
  const json lora =
      Ask("analyze " + Job("jobs/lora_batch6_backward_oom"))["reports"][0];
  EXPECT_EQ(lora["must_shrink"], true);
  EXPECT_THAT(lora["headline"], StartsWith("The memory is nearly full, but"));
  EXPECT_THAT(lora["advice"][0], HasSubstr("expandable_segments:True"));

  // A setting gets it past the request, and 14 tokens further.
  const json cache =
      Ask("analyze " + Job("jobs/generate_kv_oom"))["reports"][0];
  EXPECT_THAT(cache["headline"], StartsWith("The cache of keys and values"));
  EXPECT_THAT(cache["advice"].dump(), Not(HasSubstr("ALLOC_CONF")));

  const json trainer =
      Ask("analyze " + Job("jobs/trainer_eval_keeps_logits"))["reports"][0];
  EXPECT_THAT(trainer["advice"][0], HasSubstr("preprocess_logits_for_metrics"));
}

}  // namespace
}  // namespace bfc

// Who holds the memory, in the user's terms: kinds, lines, modules and leaks.
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "tests/cli/run_bfc.h"

namespace bfc {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;
using Json = nlohmann::json;

constexpr uint64_t kMiB = 1 << 20;
const std::string kLlama = "$DATA/examples/llama_oom.pickle.gz";
const std::string kModule =
    " @ site-packages/torch/nn/modules/module.py:1787 _call_impl";

std::string Job(const std::string& name) {
  return absl::StrCat("$DATA/tests/data/kinds/", name, ".pickle.gz");
}

// A trace as `bfc run --stacks` writes it.
class Rows {
 public:
  int Allocate(uint64_t bytes, const std::string& name) {
    absl::StrAppend(&text_, "a,", ++id_, ",", bytes, ",", name, "\n");
    return id_;
  }
  void Free(int id) { absl::StrAppend(&text_, "f,", id, ",,\n"); }
  const std::string& text() const { return text_; }

 private:
  std::string text_ = "op,id,bytes,name\n";
  int id_ = 0;
};

class HoldersTest : public testing::Test {
 protected:
  std::string Text(const std::string& arguments) {
    const Ran ran = workspace_.Run("bfc " + arguments);
    EXPECT_EQ(ran.status, 0) << ran.err;
    return ran.out;
  }
  // On one line, as words wrap anywhere.
  std::string Words(const std::string& arguments) {
    return Text(arguments + " | tr -s ' \\n' ' '");
  }
  Json Answer(const std::string& arguments) {
    return Json::parse(Text(arguments + " --json"));
  }
  Json Report(const std::string& file) {
    return Answer("analyze " + file)["reports"][0];
  }
  Json Trace(const Rows& rows) {
    workspace_.Write("trace.csv", rows.text());
    return Answer("analyze trace.csv")["traces"][0];
  }

  Workspace workspace_;
};

TEST_F(HoldersTest, KindsAreWhatTheJobsReallyHeld) {
  const std::vector<std::string> rows = absl::StrSplit(
      workspace_.Run("tail -n +2 $DATA/tests/data/kinds/truth.csv").out, '\n',
      absl::SkipEmpty());
  ASSERT_GE(rows.size(), 15);
  for (const std::string& row : rows) {
    SCOPED_TRACE(row);
    const std::vector<std::string> truth = absl::StrSplit(row, ',');
    const Json answer = Answer("analyze " + Job(truth[0]));
    const Json& report = answer["reports"].back();
    uint64_t padding = 0;
    int column = 0;
    for (const char* kind : {"weights", "gradients", "optimizer"}) {
      const uint64_t tensors = std::stoull(truth[++column]);
      const uint64_t chunks = report["kinds"][kind];
      EXPECT_GE(chunks, tensors) << kind;
      padding += chunks - tensors;
    }
    EXPECT_LE(padding, report["padding_bytes"].get<uint64_t>());
    uint64_t sum = 0;
    for (const Json& bytes : report["kinds"]) sum += bytes.get<uint64_t>();
    EXPECT_EQ(sum, report["bytes_in_use"]);
    EXPECT_EQ(answer["traces"][0]["leaks"].size(),
              truth[0].starts_with("leaks_") ? 1 : 0);
  }
}

TEST_F(HoldersTest, TheUsersLineLeadsAndTheLibrarysCallIsUnderIt) {
  const Json report = Report(kLlama);
  const Json& line = report["holders_by_line"][0];
  EXPECT_EQ(line["line"], "ft.py:29");
  EXPECT_EQ(line["file"], "/home/user/job/ft.py");
  EXPECT_EQ(line["bytes"], report["kinds"]["activations"]);
  EXPECT_EQ(line["calls"][0]["call"],
            "aten::linear < modeling_llama.py:183 forward");
  EXPECT_EQ(report["holders_by_operator"][0]["op_name"],
            "linear.py:134 forward < modeling_llama.py:183 forward");
  EXPECT_THAT(Words("analyze " + kLlama),
              AllOf(HasSubstr("19.94 GiB of activations and 2.30 GiB of "
                              "weights; ft.py:29 holds the most"),
                    HasSubstr("3.79 GiB for logits in the loss")));
}

TEST_F(HoldersTest, GradientsBelongToTheLineThatCalledBackward) {
  // One has C++'s frames for that thread, and the other none at all.
  for (const char* job : {"fused_adam_autocast", "rmsprop_gradients_kept"}) {
    const Json report = Report(Job(job));
    uint64_t bytes = 0;
    for (const Json& line : report["holders_by_line"]) {
      if (line["function"] == "train" && line["calls"][0]["call"].dump().find(
                                             "ackward") != std::string::npos) {
        bytes += line["bytes"].get<uint64_t>();
      }
    }
    EXPECT_GE(bytes, report["kinds"]["gradients"].get<uint64_t>()) << job;
  }
}

TEST_F(HoldersTest, AdviceFollowsTheLargestKind) {
  EXPECT_THAT(Report(kLlama)["advice"].dump(),
              AllOf(HasSubstr("Recompute"), Not(HasSubstr("8-bit"))));
  const auto advice = [this](const char* job) {
    return Answer("analyze " + Job(job))["traces"][0]["advice"].dump();
  };
  EXPECT_THAT(advice("adafactor_checkpointed"),
              AllOf(HasSubstr("smaller batch"), Not(HasSubstr("Recompute"))));

  Rows rows;
  const std::string step = " @ site-packages/torch/optim/adam.py:238 step";
  rows.Allocate(100,
                "aten::to @ site-packages/torch/nn/modules/module.py:9 _apply");
  rows.Allocate(200, "aten::zeros_like" + step);
  rows.Free(rows.Allocate(100, "aten::sqrt" + step));
  const Json trace = Trace(rows);
  EXPECT_EQ(trace["kinds"]["optimizer"], 200);
  EXPECT_EQ(trace["kinds"]["other"], 100);
  EXPECT_THAT(trace["advice"][0], HasSubstr("fused=True"));
  EXPECT_THAT(trace["advice"][1], HasSubstr("8-bit Adam"));
}

TEST_F(HoldersTest, WhatCannotBeToldIsOtherAndTheTextSaysHowToTellIt) {
  EXPECT_THAT(Words("analyze --full " + Job("dies_in_backward_pass")),
              AllOf(ContainsRegex("other 7.8. GiB"),
                    HasSubstr("before the model is built")));
  EXPECT_THAT(Words("analyze " + Job("dies_in_backward_pass")),
              AllOf(HasSubstr("by line"), Not(HasSubstr("What the tensors"))));
  Rows rows;
  rows.Allocate(100, "conv @ the start");
  const Json trace = Trace(rows);
  EXPECT_TRUE(trace["kinds"].is_null());
  EXPECT_TRUE(trace["holders_by_line"].empty());
  EXPECT_EQ(trace["holders_by_operator"][0]["op_name"], "conv @ the start");
  EXPECT_THAT(Words("analyze trace.csv --by line"),
              HasSubstr("no Python stacks"));
}

TEST_F(HoldersTest, InstalledLibrariesAreNotTheUsersCode) {
  Rows rows;
  for (const char* library :
       {"/usr/lib/python3/dist-packages/a/b.py", "/usr/lib/python3.12/copy.py",
        "C:\\env\\Lib\\site-packages\\einops\\einops.py",
        "/src/pytorch/torch/nn/functional.py", "<frozen runpy>"}) {
    rows.Allocate(1,
                  absl::StrCat("op @ ", library,
                               ":1 f @ C:\\my torch\\torch\\train.py:7 main"));
  }
  const Json lines = Trace(rows)["holders_by_line"];
  ASSERT_EQ(lines.size(), 1);
  EXPECT_EQ(lines[0]["line"], "train.py:7");
  EXPECT_EQ(lines[0]["count"], 5);
}

TEST_F(HoldersTest, ByAndTopRegroup) {
  const std::string modules = Text("analyze --by module --top 2 " + kLlama);
  EXPECT_THAT(modules,
              AllOf(ContainsRegex("llama.modeling_llama:183 forward\n.*\n.*"
                                  "others\\)\n"),
                    Not(HasSubstr("by line"))));
  EXPECT_THAT(Text("analyze --by module " + kLlama),
              HasSubstr("modeling_llama:64-67 forward"));
  for (const std::string by : {"operator", "size", "line"}) {
    EXPECT_THAT(Text(absl::StrCat("analyze --by ", by, " ", kLlama)),
                HasSubstr("Largest holders, by " + by));
  }
  EXPECT_THAT(Text("analyze --by KIND " + kLlama),
              AllOf(HasSubstr("optimizer state"), Not(HasSubstr("Largest h"))));
  EXPECT_EQ(Report("--top 1 " + kLlama)["holders_by_operator"].size(), 1);
  EXPECT_GT(Report("--top 99 " + kLlama)["holders_by_operator"].size(), 20);

  const Ran ran = workspace_.Run("bfc analyze --by colour " + kLlama);
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.err, HasSubstr("line, module, operator, kind or size"));
}

TEST_F(HoldersTest, ADumpKeepsKindsLinesAndLeaks) {
  const std::string job = Job("leaks_in_evaluation_after_training");
  Json report = Report(job);
  ASSERT_GT(report["leaked_bytes"], 0);
  Text("convert -o out.pbtxt " + job);
  report["file"] = "out.pbtxt";
  EXPECT_EQ(Report("out.pbtxt"), report);

  for (const char* damage :
       {"s/caller: 1$/caller: 99999/", "s/ stack: .*/ stack: 99999/"}) {
    const Ran ran = workspace_.Run(
        absl::StrCat("sed '", damage, "' out.pbtxt | bfc analyze -"));
    EXPECT_EQ(ran.status, 2);
    EXPECT_THAT(ran.err, HasSubstr("names a"));
  }
}

TEST_F(HoldersTest, NamesAreWholeInAPipe) {
  const std::string name = std::string(300, 'n') + "_end";
  Rows rows;
  rows.Allocate(1, name);
  EXPECT_EQ(Trace(rows)["holders_by_operator"][0]["op_name"], name);
  EXPECT_THAT(Text("analyze --full trace.csv"), HasSubstr(name));
}

// Each turn has an input and temporaries, and keeps its output, up to `most`.
Rows Evaluation(int turns, int most, bool with_stacks) {
  const auto name = [&](const std::string& op, bool in_model) {
    return !with_stacks ? op
           : in_model   ? absl::StrCat(op, kModule, " @ eval.py:10 main")
                        : op + " @ eval.py:9 main";
  };
  Rows rows;
  std::vector<int> kept;
  for (int turn = 0; turn < turns; ++turn) {
    const int input = rows.Allocate(1024, name("aten::to", false));
    for (int layer = 0; layer < 3; ++layer) {
      rows.Free(rows.Allocate(kMiB, name("aten::relu", true)));
    }
    kept.push_back(rows.Allocate(2 * kMiB, name("aten::linear", true)));
    if (turn >= most) rows.Free(kept[turn - most]);
    rows.Free(input);
  }
  return rows;
}

TEST_F(HoldersTest, ALeakInALoopWithoutStepsLeads) {
  for (const bool with_stacks : {true, false}) {
    const Json trace = Trace(Evaluation(30, 30, with_stacks));
    ASSERT_EQ(trace["leaks"].size(), 1);
    EXPECT_EQ(trace["leaks"][0]["bytes_per_step"], 2 * kMiB);
    EXPECT_THAT(trace["headline"],
                AllOf(StartsWith("Memory is leaking"),
                      HasSubstr(with_stacks ? "eval.py:10" : "aten::linear")));
  }
}

TEST_F(HoldersTest, ACacheThatLevelsOffIsNoLeak) {
  for (const bool with_stacks : {true, false}) {
    const Json trace = Trace(Evaluation(30, 24, with_stacks));
    EXPECT_TRUE(trace["leaks"].empty());
    EXPECT_EQ(trace["leaked_bytes"], 0);
  }
}

TEST_F(HoldersTest, LayersThatKeepTheirKeysAndValuesAreNoLeak) {
  const auto at = [](int line) {
    return absl::StrCat("op @ model.py:", line, " forward", kModule,
                        " @ serve.py:3 main");
  };
  Rows rows;
  rows.Allocate(kMiB, at(10));  // The embedding, which runs once.
  for (int layer = 0; layer < 32; ++layer) {
    rows.Allocate(kMiB, at(20));
    for (int line = 21; line < 29; ++line) {
      rows.Free(rows.Allocate(kMiB, at(line)));
    }
  }
  const Json trace = Trace(rows);
  EXPECT_TRUE(trace["leaks"].empty());
  EXPECT_EQ(trace["kinds"]["activations"], trace["peak_live_bytes"]);
}

TEST_F(HoldersTest, AFewLongerBatchesInARowAreNoLeak) {
  std::string rows = "op,id,bytes,step,name\n";
  for (int step = 0; step < 6; ++step) {
    absl::StrAppend(&rows, "a,", step, ",", 100 + step, ",", step, ",logits\n");
    if (step != 0) absl::StrAppend(&rows, "f,", step - 1, ",,", step, ",\n");
  }
  workspace_.Write("trace.csv", rows);
  EXPECT_TRUE(Answer("analyze trace.csv")["traces"][0]["leaks"].empty());
}

TEST_F(HoldersTest, OnlyTheActivationsAreScaledToFit) {
  Rows rows;
  rows.Allocate(100 * kMiB,
                "to @ site-packages/torch/nn/modules/module.py:9 _apply");
  for (int step = 0; step < 2; ++step) {
    rows.Free(rows.Allocate(400 * kMiB, "linear" + kModule));
  }
  Trace(rows);
  const auto factor = [this](const std::string& limit) {
    return Answer("fit trace.csv --within " + limit)["batch_factor"];
  };
  EXPECT_EQ(factor("300MiB"), 0.5);
  EXPECT_EQ(factor("700MiB"), 1.5);
  EXPECT_EQ(factor("90MiB"), 0);
  EXPECT_THAT(
      Words("fit trace.csv --within 300MiB"),
      AllOf(StartsWith("By an estimate, 0.50 times this batch fits"),
            Not(HasSubstr("a batch of")), HasSubstr("grow in proportion")));
  // Five sixths is more than 0.83.
  const std::string six = "fit trace.csv --batch 6 --within 434MiB";
  EXPECT_EQ(Answer(six)["batch"], 5);
  EXPECT_THAT(Words(six), StartsWith("By an estimate, a batch of 5 fits"));
  EXPECT_EQ(Answer("fit trace.csv --batch 2 --within 200MiB")["batch"], 0);
  EXPECT_EQ(workspace_.Run("bfc fit trace.csv --batch 6").status, 2);
  EXPECT_THAT(Words("fit trace.csv --within 90MiB"),
              HasSubstr("no batch fits"));
}

TEST_F(HoldersTest, AutocastsCopiesOfTheWeightsAreNotScaled) {
  Rows rows;
  rows.Allocate(200 * kMiB,
                "to @ site-packages/torch/nn/modules/module.py:9 _apply");
  rows.Allocate(100 * kMiB, "linear" + kModule);
  rows.Allocate(400 * kMiB, "linear" + kModule);
  Trace(rows);
  EXPECT_EQ(Answer("fit trace.csv --within 400MiB")["batch_factor"], 0.25);
}

TEST_F(HoldersTest, NoSmallerBatchIsAdvisedWhereItGainsNothing) {
  Rows rows;
  rows.Allocate(200 * kMiB,
                "to @ site-packages/torch/nn/modules/module.py:9 _apply");
  rows.Allocate(100 * kMiB, "linear" + kModule);
  const Json trace = Trace(rows);
  EXPECT_THAT(trace["advice"].dump(), Not(HasSubstr("smaller batch")));
  EXPECT_THAT(trace["ruled_out"], StartsWith("A smaller batch does not help"));
}

TEST_F(HoldersTest, TheBatchOfAJobThatDiedIsAnUpperBound) {
  const std::string fit =
      "fit --policy pytorch --growth regions --within 24GiB ";
  EXPECT_LT(Answer(fit + kLlama)["batch_factor"], 1);
  EXPECT_THAT(Words(fit + kLlama),
              AllOf(HasSubstr("at most"), HasSubstr("died in its first step")));
}

TEST_F(HoldersTest, WithoutStacksTheBatchIsUnknown) {
  Trace(Evaluation(3, 1, /*with_stacks=*/false));
  EXPECT_TRUE(Answer("fit trace.csv --within 1GiB")["batch_factor"].is_null());
  EXPECT_THAT(Words("fit trace.csv --within 1GiB"),
              HasSubstr("does not tell activations"));
}

// "$ " starts a command, and "..." stands for lines left out.
TEST_F(HoldersTest, TheManualQuotesRealOutput) {
  for (const std::string page : {"README.md", "docs/holders.md"}) {
    const std::string text = workspace_.Run("cat $DATA/" + page).out;
    int quoted = 0;
    std::string output;
    for (const std::string_view line : absl::StrSplit(text, '\n')) {
      if (line.starts_with("$ ")) {
        const std::string command(line.substr(line.find(" analyze ")));
        output = workspace_.Run("cd $DATA && bfc" + command).out;
      } else if (line.starts_with("```")) {
        output.clear();
      } else if (!output.empty() && line != "...") {
        ++quoted;
        EXPECT_THAT(output, HasSubstr(absl::StrCat(line, "\n"))) << page;
      }
    }
    EXPECT_GT(quoted, 3) << page;
  }
}

}  // namespace
}  // namespace bfc

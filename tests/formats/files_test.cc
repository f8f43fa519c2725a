#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "dump/formats/parts/input.h"
#include "dump/formats/parts/limits.h"
#include "dump/formats/parts/output_file.h"
#include "dump/formats/parts/utf8.h"
#include "dump/formats/read.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/formats/reading.h"

namespace bfc {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::vector<std::string> Lines(const std::string& bytes) {
  Input input = Input::FromMemory(bytes);
  std::vector<std::string> lines;
  for (std::string_view line; input.ReadLine(line);) lines.emplace_back(line);
  return lines;
}

std::string Gzip(const std::string& bytes) {
  const std::string path = ScratchPath("gzip.gz");
  EXPECT_TRUE(WriteFile(path, bytes).ok());
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST(InputTest, SplitsLinesAtAnyEndEvenAcrossBlocks) {
  EXPECT_THAT(Lines("a\nb\r\n\nc\rd"), ElementsAre("a", "b", "", "c", "d"));
  const std::string to_block_end((64 << 10) - 1, 'x');
  EXPECT_THAT(Lines(to_block_end + "\r\ny\n"), ElementsAre(to_block_end, "y"));
}

TEST(InputTest, DecodesGzipMembersAndUtf16) {
  EXPECT_THAT(Lines(Gzip("\xef\xbb\xbfx\n") + Gzip("") + Gzip("y\n")),
              ElementsAre("x", "y"));
  EXPECT_THAT(Lines(std::string("\xff\xfe\xe9\0\n\0y\0", 8)),
              ElementsAre("\xc3\xa9", "y"));
}

TEST(InputTest, ReportsProgressUpToTheFilesSize) {
  const std::string path = absl::StrCat(kSamples, "torch_cnn.json.gz");
  std::pair<uint64_t, uint64_t> last;
  ASSERT_TRUE(ReadFile(path, [&](uint64_t done, uint64_t total) {
                last = {done, total};
              }).ok());
  EXPECT_EQ(last.first, fs::file_size(path));
  EXPECT_EQ(last.second, fs::file_size(path));
}

TEST(ReadTest, NamesWhatIsWrongWithTheFileItself) {
  const std::string gzip = Gzip(Sample("v1.trace.csv"));
  EXPECT_THAT(Refusal(gzip.substr(0, gzip.size() - 12)),
              StartsWith("in: the gzip data is cut short"));
  EXPECT_THAT(Refusal(gzip + "junk"),
              StartsWith("in: the gzip data is damaged"));
  EXPECT_THAT(ReadFile("absent").status().message(),
              StartsWith("absent: cannot open it: No such file"));
  EXPECT_THAT(ReadFile("tests").status().message(), HasSubstr("directory"));
}

TEST(ReadTest, SaysWhatItLookedForInOtherFiles) {
  for (const char* text : {"", "\nhello\b\b, world\n", "{\"cells\": []}",
                           "chunk: 5 of 9\n", "| id | bytes |\n"}) {
    EXPECT_THAT(Refusal(text),
                AllOf(HasSubstr("no memory data"), HasSubstr("MemoryDump")));
  }
}

TEST(ReadTest, SaysWhereTheDataBeginsUnderATitle) {
  for (const char* name : {"v1.dump.json", "v1.dump.pbtxt"}) {
    EXPECT_THAT(Refusal("// Rank 0\n// Tuesday\n" + Sample(name)),
                HasSubstr(":3: a dump or profile begins here"));
  }
  EXPECT_THAT(Refusal("```json\n{\"traceEvents\": []}\n```\n"),
              HasSubstr(":2: a dump or profile begins here"));
}

TEST(ReadTest, LimitsAreRefusedByName) {
  const std::string huge(kLineLimit.most + (1 << 20), 'x');
  EXPECT_THAT(Refusal("op,id,bytes\n" + huge),
              HasSubstr("in:2: over the limit on line length"));
  EXPECT_THAT(Refusal("{\"traceEvents\":" + std::string(200, '[')),
              HasSubstr("limit on nesting"));
  EXPECT_THAT(Refusal("{\"chunk\":" + std::string(200, '[')),
              HasSubstr("limit on nesting"));
  EXPECT_THAT(Refusal("\x80\x04" + std::string(200, '(')),
              HasSubstr("limit on nesting"));
  EXPECT_THAT(Refusal("\x80\x04X\xff\xff\xff\x7f"),
              HasSubstr("limit on the length of one string"));

  const std::string sparse = ScratchPath("sparse");
  ASSERT_TRUE(WriteFile(sparse, Sample("empty.pb")).ok());
  fs::resize_file(sparse, kWholeFileLimit.most + 1);
  EXPECT_THAT(ReadFile(sparse).status().message(),
              HasSubstr("limit on the size of a protocol buffer"));
  fs::resize_file(sparse, kFileSizeLimit.most + 1);
  EXPECT_THAT(ReadFile(sparse).status().message(),
              HasSubstr("limit on file size"));
  fs::remove(sparse);
}

TEST(InputTest, StopsAFileThatInflatesWithoutEnd) {
  const std::string member = Gzip(std::string(4 << 20, '\n'));
  std::string bomb;
  for (int i = 0; i < 256; ++i) bomb += member;
  Input input = Input::FromMemory(bomb);
  while (!input.TakeSome().empty()) {
  }
  EXPECT_THAT(input.status().message(),
              HasSubstr("limit on decompressed size"));
}

TEST(ReadTest, CutOrDamagedSamplesGiveAnErrorOrSoundContents) {
  std::mt19937 random(1);
  int answers = 0;
  for (const auto& entry : fs::directory_iterator(kSamples)) {
    const fs::path& file = entry.path();
    const std::string whole = BytesOf(file);
    const int rounds = whole.size() < 20'000 ? 100 : 10;
    for (int round = 0; round < rounds; ++round) {
      std::string bytes = whole;
      if (round % 2 == 0) {
        bytes.resize(random() % bytes.size());
      } else {
        bytes[random() % bytes.size()] = static_cast<char>(random());
      }
      Input input = Input::FromMemory(bytes, "in");
      const absl::StatusOr<Contents> contents = Read(input);
      if (!contents.ok()) {
        ASSERT_THAT(contents.status().message(), StartsWith("in:")) << file;
        continue;
      }
      ++answers;
      for (const History& history : contents->histories) {
        ASSERT_NO_THROW(TotalsOf(history)) << file;
      }
    }
  }
  EXPECT_GT(answers, 0);
}

TEST(Utf8Test, OnlyBytesThatAreNoCharacterAreEscaped) {
  EXPECT_EQ(EscapeInvalidUtf8("a\xc3\xa9\xf0\x9f\x98\x80"),
            "a\xc3\xa9\xf0\x9f\x98\x80");
  // Overlong, a surrogate, and cut short.
  EXPECT_EQ(EscapeInvalidUtf8("\xc0\xaf \xed\xa0\x80 \xe2\x82"),
            R"(\xc0\xaf \xed\xa0\x80 \xe2\x82)");
}

class OutputFileTest : public testing::Test {
 protected:
  OutputFileTest() {
    fs::remove_all(folder_);
    fs::create_directory(folder_);
  }
  auto FileCount() const {
    return std::distance(fs::directory_iterator(folder_), {});
  }
  void KillAWriter(OutputFile::Unfinished unfinished) const {
    const pid_t child = fork();
    if (child == 0) {
      absl::StatusOr<OutputFile> file = OutputFile::Create(path_, unfinished);
      file->Write("flushed");
      file->Flush();
      raise(SIGKILL);
    }
    int status = 0;
    waitpid(child, &status, 0);
    ASSERT_EQ(WTERMSIG(status), SIGKILL);
  }

  const fs::path folder_ = ScratchPath("output");
  const std::string path_ = folder_ / "file";
};

TEST_F(OutputFileTest, TheOldFileStaysUntilCommit) {
  ASSERT_TRUE(WriteFile(path_, "old").ok());
  fs::permissions(path_, fs::perms::owner_all);
  const std::string large(1 << 20, 'n');
  OutputFile::Create(path_)->Write(large);
  EXPECT_EQ(BytesOf(path_), "old");
  EXPECT_EQ(FileCount(), 1);

  ASSERT_TRUE(WriteFile(path_, large).ok());
  EXPECT_EQ(BytesOf(path_), large);
  EXPECT_EQ(fs::status(path_).permissions(), fs::perms::owner_all);
}

TEST_F(OutputFileTest, AKillLeavesNothingBehind) {
  ASSERT_TRUE(WriteFile(path_, "old").ok());
  KillAWriter(OutputFile::Unfinished::kVanishes);
  EXPECT_EQ(BytesOf(path_), "old");
  EXPECT_EQ(FileCount(), 1);
}

TEST_F(OutputFileTest, APartialFileSurvivesAKillAndEveryRestart) {
  constexpr auto kStays = OutputFile::Unfinished::kStays;
  KillAWriter(kStays);
  EXPECT_FALSE(fs::exists(path_));
  EXPECT_EQ(BytesOf(path_ + ".partial"), "flushed");

  OutputFile::Create(path_, kStays)->Write("dropped");
  EXPECT_EQ(BytesOf(path_ + ".partial"), "dropped");

  absl::StatusOr<OutputFile> last = OutputFile::Create(path_, kStays);
  last->Write("new");
  ASSERT_TRUE(last->Commit().ok());
  EXPECT_EQ(BytesOf(path_), "new");
  EXPECT_EQ(BytesOf(path_ + ".partial.1"), "flushed");
  EXPECT_EQ(BytesOf(path_ + ".partial.2"), "dropped");
  EXPECT_EQ(FileCount(), 3);
}

TEST_F(OutputFileTest, TwoWritersAtOnceEachHaveAPartialFile) {
  constexpr auto kStays = OutputFile::Unfinished::kStays;
  absl::StatusOr<OutputFile> first = OutputFile::Create(path_, kStays);
  first->Write("first");
  first->Flush();
  absl::StatusOr<OutputFile> second = OutputFile::Create(path_, kStays);
  second->Write("second");
  second->Flush();
  EXPECT_EQ(BytesOf(path_ + ".partial"), "first");
  EXPECT_EQ(BytesOf(path_ + ".partial.1"), "second");
  ASSERT_TRUE(second->Commit().ok());
  ASSERT_TRUE(first->Commit().ok());
  EXPECT_EQ(BytesOf(path_), "first");
  EXPECT_EQ(FileCount(), 1);
}

TEST_F(OutputFileTest, WritesThroughLinksAndPipes) {
  fs::create_symlink("target", path_);
  ASSERT_TRUE(WriteFile(path_, "linked").ok());
  EXPECT_TRUE(fs::is_symlink(path_));
  EXPECT_EQ(BytesOf(folder_ / "target"), "linked");

  const std::string pipe = folder_ / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const int reader = open(pipe.c_str(), O_RDONLY | O_NONBLOCK);
  ASSERT_TRUE(WriteFile(pipe, "p").ok());
  char got = 0;
  EXPECT_EQ(read(reader, &got, 1), 1);
  EXPECT_EQ(got, 'p');
  close(reader);
}

TEST_F(OutputFileTest, RedirectedStandardOutputIsAppendedTo) {
  testing::internal::CaptureStdout();
  const bool written =
      WriteFile("-", "a").ok() && WriteFile("/dev/stdout", "b").ok();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "ab");
  EXPECT_TRUE(written);
}

TEST_F(OutputFileTest, FailuresNameThePathAndTheCause) {
  EXPECT_THAT(WriteFile(path_ + "/x", "").message(),
              HasSubstr("file/x: cannot write it: No such file"));
  EXPECT_THAT(WriteFile(folder_, "").message(), HasSubstr("directory"));
  EXPECT_THAT(WriteFile("/dev/full", "x").message(), HasSubstr("No space"));
  EXPECT_EQ(FileCount(), 0);
}

TEST_F(OutputFileTest, AForkedChildLeavesTheFileAlone) {
  absl::StatusOr<OutputFile> file = OutputFile::Create(path_);
  file->Write("parent");
  if (const pid_t child = fork()) {
    waitpid(child, nullptr, 0);
  } else {
    file->Commit().IgnoreError();
    file = absl::CancelledError();
    _exit(0);
  }
  ASSERT_TRUE(file->Commit().ok());
  EXPECT_EQ(BytesOf(path_), "parent");
}

}  // namespace
}  // namespace bfc

// What writing a model may replace, and what it must leave.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <filesystem>
#include <set>

#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "importer/import.h"
#include "importer/replace_files.h"
#include "model/model_runner.h"
#include "tests/importer/write_folder.h"

namespace rankex {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Written : public ::testing::Test {
 protected:
  Written() { fs::remove_all(folder_.parent_path()); }

  std::string Write(const std::string& model = "testdata/onnx/transformer.onnx") const {
    return std::string(WriteModelFolder(ImportModel(model).value(), folder_).message());
  }
  void Put(const std::string& name, const std::string& text) const {
    fs::create_directories((folder_ / name).parent_path());
    ASSERT_TRUE(WriteFile(folder_ / name, text).ok());
  }
  std::string Read(const std::string& name) const { return ReadText(folder_ / name).value(); }
  std::set<std::string> Names(const std::string& within = "") const {
    std::set<std::string> names;
    for (const auto& file : fs::directory_iterator(folder_ / within))
      names.insert(file.path().filename());
    return names;
  }

  const fs::path folder_ = testing::TempDir() + "write_model_test/m";
};

TEST_F(Written, LeavesOtherFilesAndTheFolderItself) {
  Put(".DS_Store", "");
  chmod(folder_.c_str(), 0750);
  struct stat before {};
  stat(folder_.c_str(), &before);
  EXPECT_EQ(Write(), "");
  Put("constants/notes.txt", "mine");
  EXPECT_EQ(Write("testdata/trees/lightgbm_binary.txt"), "");
  EXPECT_THAT(Names(), ElementsAre(".DS_Store", "constants", "m.profile", "manifest.json"));
  EXPECT_THAT(Names("constants"), ElementsAre("notes.txt"));
  struct stat after {};
  stat(folder_.c_str(), &after);
  EXPECT_EQ(after.st_ino, before.st_ino);
  EXPECT_EQ(after.st_mode, before.st_mode);
}

TEST_F(Written, RefusesAFolderOfOtherThings) {
  Put("notes.txt", "mine");
  EXPECT_THAT(Write(), HasSubstr("holds \"notes.txt\""));
  Put("manifest.json", "{}");
  EXPECT_THAT(Write(), HasSubstr("manifest.json is in the way"));
  EXPECT_THAT(Names(), ElementsAre("manifest.json", "notes.txt"));
}

TEST_F(Written, NeverDiscardsEdits) {
  ASSERT_EQ(Write(), "");
  const std::string profile = Read("m.profile");
  Put("m.profile", absl::StrReplaceAll(profile, {{"\n", "\r\n"}}));
  EXPECT_EQ(Write(), "");
  for (const std::string name : {"m.profile", "constants/m_words.json"}) {
    const std::string edited = Read(name) + " ";
    Put(name, edited);
    EXPECT_THAT(Write("testdata/trees/lightgbm_binary.txt"), HasSubstr(name + " was changed"));
    EXPECT_EQ(Read(name), edited);
    fs::remove(folder_ / name);
  }
  EXPECT_EQ(Write(), "");
}

TEST_F(Written, OpensAndUpgradesVersion1) {
  const auto score = [&] {
    const NdArray ids = NdArray::Of(DataType::kInt64, {1, 6}, {1, 7, 19, 2, 0, 0});
    const NdArray mask = NdArray::Of(DataType::kInt64, {1, 6}, {1, 1, 1, 1, 0, 0});
    return ModelRunner::Create(ImportModel(folder_).value())
        ->Run({{"ids", ids}, {"mask", mask}})
        ->at(0)
        .number(0);
  };
  ASSERT_EQ(Write(), "");
  const double expected = score();
  fs::remove_all(folder_);
  fs::copy("testdata/version1/m", folder_, fs::copy_options::recursive);
  EXPECT_FLOAT_EQ(score(), expected);
  const std::string old_profile = Read("m.profile");
  ASSERT_EQ(Write(folder_), "");
  EXPECT_FLOAT_EQ(score(), expected);
  EXPECT_EQ(Read("m.profile.orig"), old_profile);
  EXPECT_THAT(Names("constants"), ::testing::Each(::testing::EndsWith(".json")));
}

TEST_F(Written, KeepsEveryBitOfAConstant) {
  // The shortest text of the last one reads back as its neighbour, if it is read through a double.
  const std::vector<double> cells = {-0.0,      1e-45F, 3.4028235e38F, INFINITY,
                                     -INFINITY, 0x1p63, 0.1F,          7.038531e-26F};
  for (const char* type : {"tensor<float>(d0[2],d1[1],d2[4])", "tensor(d0[8])"}) {
    Model model;
    model.module.AddConstant("w", Tensor::Dense(TensorType::Parse(type).value(), cells));
    ASSERT_TRUE(WriteModelFolder(model, folder_).ok());
    EXPECT_EQ(*ImportModel(folder_)->module.FindConstant("m_w"), *model.module.FindConstant("w"));
  }
}

TEST_F(Written, PutsTheOldFilesBackIfANewOneCannotTakeItsPlace) {
  Put("a", "earlier");
  const auto half = [](const fs::path& draft) -> absl::StatusOr<FileChanges> {
    RANKEX_RETURN_IF_ERROR(WriteFile(draft / "a", "new"));
    return FileChanges{{"a", "deep/missing"}};
  };
  EXPECT_THROW(ReplaceFiles(folder_, half).IgnoreError(), fs::filesystem_error);
  EXPECT_FALSE(ReplaceFiles(folder_ / "new", [](const fs::path&) { return Invalid("full"); }).ok());
  EXPECT_THAT(Names(), ElementsAre("a"));
  EXPECT_EQ(Read("a"), "earlier");
}

TEST_F(Written, RemovesOnlyTheDraftsThatHaveLostTheirWriter) {
  fs::create_directories(folder_ / ".rankex-draft-mine/new");
  const auto write = [&](const fs::path& draft) {
    // A copy has no lock, like the draft of a process that was killed.
    fs::copy(draft.parent_path(), folder_ / ".rankex-draft-killed", fs::copy_options::recursive);
    EXPECT_TRUE(ReplaceFiles(folder_, [](const fs::path&) { return FileChanges(); }).ok());
    EXPECT_FALSE(fs::exists(folder_ / ".rankex-draft-killed"));
    EXPECT_TRUE(WriteFile(draft / "last", "").ok());
    return FileChanges{{"last"}};
  };
  EXPECT_TRUE(ReplaceFiles(folder_, write).ok());
  EXPECT_THAT(Names(), ElementsAre(".rankex-draft-mine", "last"));
}

}  // namespace
}  // namespace rankex

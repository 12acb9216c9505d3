// inspect, import and run, as a user calls them.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "tensor/forms/npy.h"
#include "tests/cli/run_rankex.h"

namespace rankex {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::string Fixture(const std::string& name) { return "testdata/tensorflow/models/" + name; }

TEST(Inspect, ShowsPortsAndPointsToTheOutputsOfABareGraph) {
  const Outcome outcome = RunRankex({"inspect", Fixture("training/model.ckpt-7.meta")});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("ids  int32[?,2]"), HasSubstr("likely outputs\n    scores "),
                    HasSubstr("can be imported"), Not(HasSubstr("PyFunc"))));
}

TEST(Inspect, EscapesNamesFromTheModel) {
  const ScratchFolder scratch;
  const std::string graph = scratch.Write(
      "graph",
      "node {name: 'x\\033[2J' op: 'Placeholder'} node {name: 'y' op: 'Neg' input: 'x\\033[2J'}");
  EXPECT_THAT(RunRankex({"inspect", graph}).out, AllOf(HasSubstr("[2J"), Not(HasSubstr("\033"))));
}

TEST(Run, RefusesTreeOptionsWhereTheyWouldDoNothing) {
  const ScratchFolder scratch;
  const std::string folder = scratch.path() + "/trees";
  ASSERT_EQ(RunRankex({"import", "testdata/trees/lightgbm_binary.txt", "--to", folder}).status, 0);
  EXPECT_THAT(RunRankex({"run", folder, "--raw-margin"}).err, HasSubstr("settled at import"));
  EXPECT_THAT(RunRankex({"run", "testdata/onnx/external.onnx", "--absent-is-zero"}).err,
              HasSubstr("for the files of trees and LTR plugins only"));
}

TEST(Import, VerifiesBeforeItWrites) {
  const ScratchFolder scratch;
  const std::string folder = scratch.path() + "/ranker";
  const std::vector<std::string> command = {"import", Fixture("tags"), "--to",
                                            folder,   "--verify",      Fixture("tags.npz")};
  std::vector<std::string> other_graph = command;
  other_graph.emplace_back("--tags=gpu,serve");
  const Outcome differs = RunRankex(other_graph);
  EXPECT_EQ(differs.status, 1);
  EXPECT_THAT(differs.out, HasSubstr("y: worst difference 4 at element 0 (12, saved 8)"));
  EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));

  EXPECT_THAT(RunRankex(command).out, HasSubstr("y: worst difference 0\n"));
  EXPECT_THAT(scratch.Read("ranker/ranker.profile"), HasSubstr("rank-profile ranker {"));
}

TEST(Import, SaysWhatVespaAloneCannotDo) {
  const ScratchFolder scratch;
  const Outcome outcome = RunRankex({"import", Fixture("keras2"), "--to", scratch.path()});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("FarmHash Fingerprint64 modulo 7"));
}

// What a folder holds, at its top.
std::vector<std::string> Names(const ScratchFolder& folder) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    names.push_back(entry.path().filename());
  }
  return names;
}

TEST(Import, FinishesWritingBeforeASignalEndsIt) {
  const ScratchFolder scratch;
  pollfd changes = {inotify_init1(IN_CLOEXEC), POLLIN};
  ASSERT_GE(inotify_add_watch(changes.fd, scratch.path().c_str(), IN_CREATE), 0);
  const auto stop_at_the_draft = [&](int process) {
    poll(&changes, 1, 60'000);
    kill(process, SIGTERM);
  };
  const Outcome outcome =
      RunRankex({"import", "examples/blog/models/blog", "--to", scratch.path() + "/m"}, "",
                stop_at_the_draft);
  close(changes.fd);
  // It may also have been done before the signal came.
  EXPECT_THAT(outcome.status, ::testing::AnyOf(128 + SIGTERM, 0));
  EXPECT_THAT(Names(scratch), ::testing::ElementsAre("m"));
  EXPECT_EQ(RunRankex({"inspect", scratch.path() + "/m"}).status, 0);
}

TEST(Output, StaysAsItWasWhenThereIsNoRoom) {
  const ScratchFolder scratch;
  const std::string file = scratch.Write("file", "before");
  const std::string large = "tensor(x[9999])(x)";
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small = {4096, usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  const Outcome outcomes[] = {
      RunRankex({"import", "examples/blog/models/blog", "--to", scratch.path() + "/m"}),
      RunRankex({"eval", large, "--output", file}), RunRankex({"eval", large})};
  setrlimit(RLIMIT_FSIZE, &usual);
  for (const Outcome& outcome : outcomes) {
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("cannot write"));
  }
  EXPECT_THAT(Names(scratch), ::testing::ElementsAre("file"));
  EXPECT_EQ(scratch.Read("file"), "before");
}

TEST(Run, WritesOrPrintsOutputs) {
  const ScratchFolder scratch;
  const std::string x =
      scratch.Write("x.npy", EncodeNpy(NdArray::Of(DataType::kInt8, {2}, {10, 20})));
  EXPECT_EQ(RunRankex({"run", Fixture("tags"), "--input", "x=" + x}).out, "y: float32[2] [3, 8]\n");
  EXPECT_EQ(RunRankex({"run", Fixture("tags"), "--input=x=" + x,
                       "--output=y=" + scratch.path() + "/y.npy"})
                .status,
            0);
  EXPECT_EQ(scratch.Read("y.npy"), EncodeNpy(NdArray::Of(DataType::kFloat, {2}, {3, 8})));
}

TEST(Run, NamesTheInputAtFault) {
  const ScratchFolder scratch;
  const auto run = [&](const NdArray& ids) {
    const Outcome outcome = RunRankex({"run", Fixture("frozen.pbtxt"), "--input",
                                       "ids=" + scratch.Write("ids.npy", EncodeNpy(ids))});
    EXPECT_EQ(outcome.status, 1);
    return outcome.err;
  };
  EXPECT_THAT(run(NdArray::Of(DataType::kInt32, {1, 2}, {0, 150})), HasSubstr("not in [0, 75)"));
  EXPECT_THAT(run(NdArray::Of(DataType::kFloat, {1, 2}, {0, 1.5})),
              HasSubstr("\"ids\": element 1 is 1.5"));
  EXPECT_THAT(run(NdArray::OfStrings({1, 2}, {"a", "b"})), HasSubstr("should be int32"));
  EXPECT_THAT(RunRankex({"run", Fixture("frozen.pbtxt")}).err, HasSubstr("\"ids\" is needed"));
  EXPECT_EQ(RunRankex({"run", Fixture("frozen.pbtxt"), "--shape", "ids=two"}).status, 2);
}

TEST(Ops, PrintsThePageInDocs) {
  EXPECT_EQ(RunRankex({"ops"}).out, ReadText("docs/tensorflow-ops.md").value())
      << "run: build/rankex ops > docs/tensorflow-ops.md";
}

}  // namespace
}  // namespace rankex

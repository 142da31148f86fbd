package dev.weir.diff.source;

import dev.weir.base.file.RunLayout;
import dev.weir.base.json.Json;
import dev.weir.base.json.JsonWriter;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.DumpLayout;
import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.StoredStep;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;

/** Reads the dumps of a Weir run, or of one of its ranks or steps. */
final class WeirRunReader {
  /** A step's folder is three levels below the run's. */
  private static final int DEPTH = 3;

  /** The names of the files that Weir writes in a run besides the dumps. */
  private static final String RUN_FILE = RunLayout.OWN_FILE + "|" + Pattern.quote(DumpLayout.INFO);

  private WeirRunReader() {}

  /**
   * Reads a run or a part of one.
   *
   * @return the folder, in the form under which its files were claimed; empty if it is not a run
   */
  static Optional<Path> read(Path path, TensorCollector into) throws IOException {
    if (!Files.isDirectory(path)) {
      return Optional.empty();
    }
    Path real = path.toRealPath();
    Path run = path;
    for (int up = 0; up <= DEPTH && run != null; up++) {
      boolean whole = up == 0;
      List<DumpLayout.StepFolder> stepFolders =
          whole || DumpLayout.isRankOrStepPath(real) ? DumpLayout.stepFolders(run) : List.of();
      stepFolders =
          stepFolders.stream()
              .filter(stepFolder -> whole || stepFolder.folder().startsWith(real))
              .toList();
      if (stepFolders.stream().anyMatch(WeirRunReader::hasIndex)) {
        into.set.setOneStep(up == DEPTH);
        into.set.setOneRank(!whole);
        read(run, stepFolders, into);
        return Optional.of(whole ? path : real);
      }
      run = whole ? real.getParent() : run.getParent();
    }
    if (Files.exists(path.resolve(RunLayout.FINDINGS))
        && Files.exists(path.resolve(RunLayout.RUN_INFO))) {
      into.set.warn(
          path
              + " is a run that dumped nothing; run it with --dump, and with --dump-kernels unless the program calls dump");
      claimRunFiles(path, into);
      return Optional.of(path);
    }
    return Optional.empty();
  }

  /** Claims the files that Weir writes in a run besides the dumps. */
  private static void claimRunFiles(Path run, TensorCollector into) throws IOException {
    into.claims.claim(run.resolve(RunLayout.RENDEZVOUS));
    SortedListing.matching(run, RUN_FILE).forEach(file -> into.claims.claim(file.path()));
    for (Map.Entry<Integer, Path> rank : DumpLayout.rankFolders(run).entrySet()) {
      into.claims.assignScope(rank.getValue(), null, rank.getKey(), "");
      SortedListing.matching(rank.getValue(), RUN_FILE)
          .forEach(file -> into.claims.claim(file.path()));
    }
  }

  private static boolean hasIndex(DumpLayout.StepFolder stepFolder) {
    return Files.exists(stepFolder.folder().resolve(DumpLayout.INDEX));
  }

  private static void read(Path run, List<DumpLayout.StepFolder> stepFolders, TensorCollector into)
      throws IOException {
    claimRunFiles(run, into);
    readItems(run.resolve(DumpLayout.INFO), into);
    RunCompletion completion = RunCompletion.of(run);
    if (completion.failed()) {
      into.set.warn(
          into.path + ": its program failed or was stopped, so later steps may be lacking");
    }
    if (completion.running()) {
      into.set.warn(
          into.path + ": the run has not come to its end, so ranks or steps may be lacking");
    }
    for (DumpLayout.StepFolder stepFolder : stepFolders) {
      StoredStep step = StoredStep.read(stepFolder.folder(), completion.failed());
      if (step.unfinished() != null) {
        into.set.warn(into.path + ": " + stepFolder + " is unfinished: " + step.unfinished());
      }
      Path index = stepFolder.folder().resolve(DumpLayout.INDEX);
      into.claims.claim(index);
      into.claims.assignScope(
          stepFolder.folder(), stepFolder.step(), stepFolder.rank(), stepFolder.namePrefix());
      StepSetupReader.read(stepFolder, stepFolder.namePrefix(), step.unfinished() == null, into);
      if (step.truncated()) {
        into.set.addUnread(
            stepFolder.namePrefix() + "(rest of the step)",
            stepFolder.step(),
            stepFolder.rank(),
            new TensorEntry.Unreadable(stepFolder.folder(), "was not dumped", null, true));
      }
      var names = new HashSet<String>();
      for (IndexEntry entry : step.entries()) {
        if (!names.add(entry.name())) {
          throw new MalformedFileException(index, "lists `" + entry.name() + "` twice");
        }
      }
      Map<String, TensorEntry.Content> stored =
          StepFileReader.read(stepFolder.folder(), step, into.claims);
      for (IndexEntry entry : step.entries()) {
        into.set.add(entryOf(entry, stepFolder, stored));
      }
    }
  }

  private static TensorEntry entryOf(
      IndexEntry entry, DumpLayout.StepFolder stepFolder, Map<String, TensorEntry.Content> stored) {
    String prefix = stepFolder.namePrefix();
    TensorEntry.Content content =
        entry.file() == null
            ? new TensorEntry.Statistics(
                entry.type(), entry.shape(), Objects.requireNonNull(entry.statistics()))
            : Objects.requireNonNull(stored.get(entry.name()));
    return new TensorEntry(
        prefix + entry.name(),
        null,
        new TensorEntry.RunPosition(
            stepFolder.step(), stepFolder.rank(), stepFolder.orderOf(entry)),
        content,
        prefix.isEmpty()
            ? entry.provenance()
            : entry.provenance().withInputsRenamed(name -> prefix + name),
        entry.shard());
  }

  /** Reads the program's items. A program that is killed in its first step leaves no such file. */
  private static void readItems(Path file, TensorCollector into) throws IOException {
    if (Files.exists(file)) {
      MalformedFileException.whileReading(
              file,
              () -> {
                Json info = Json.read(file);
                DumpLayout.requireVersion(info);
                if (!info.get("ranks").isNull()) {
                  into.set.setDeclaredRanks(info.get("ranks").intCount());
                }
                return info.get("items").members();
              })
          .forEach(
              (key, item) -> {
                String list =
                    new String(
                            JsonWriter.line(Collections.singletonList(item.value())),
                            StandardCharsets.US_ASCII)
                        .strip();
                into.set.putItem(key, list.substring(1, list.length() - 1));
              });
    }
  }
}

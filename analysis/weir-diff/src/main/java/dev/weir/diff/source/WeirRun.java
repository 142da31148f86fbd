package dev.weir.diff.source;

import dev.weir.base.json.Json;
import dev.weir.base.json.JsonWriter;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.TensorFileFormats;
import dev.weir.dump.format.DumpLayout;
import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.StoredStep;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.StoredTensor;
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
final class WeirRun {
  /** A step's folder is three below the run's. */
  private static final int DEPTH = 3;

  /** A later process's tensors come after all an earlier one's. */
  private static final int PROCESS_SHIFT = 40;

  private static final Pattern PART =
      Pattern.compile("(?s).*/rank[0-9]+(/dump[0-9]*(/step[0-9]+)?)?");

  private static final String RECORD =
      "(run|rank|findings|dump_info)\\.json|report\\.html|std(out|err)\\.log|(process|unreachable)-[0-9]+\\.jsonl(\\.gz)?";

  private WeirRun() {}

  /** If it is a run or a part of one, gives its folder as the files in it were claimed. */
  static Optional<Path> read(Path path, TensorSet into) throws IOException {
    if (!Files.isDirectory(path)) {
      return Optional.empty();
    }
    Path real = path.toRealPath();
    Path run = path;
    for (int up = 0; up <= DEPTH && run != null; up++) {
      boolean whole = up == 0;
      List<DumpLayout.Place> places =
          whole || PART.matcher(real.toString()).matches() ? DumpLayout.places(run) : List.of();
      places = places.stream().filter(place -> whole || place.folder().startsWith(real)).toList();
      if (places.stream().anyMatch(WeirRun::hasIndex)) {
        into.isOneStep = up == DEPTH;
        into.isOneRank = !whole;
        read(run, places, into);
        return Optional.of(whole ? path : real);
      }
      run = whole ? real.getParent() : run.getParent();
    }
    if (Files.exists(path.resolve("findings.json")) && Files.exists(path.resolve("run.json"))) {
      into.warnings.add(
          path
              + " is a run that dumped nothing; run it with --dump, and with --dump-kernels unless the program calls dump");
      claimRecords(path, into);
      return Optional.of(path);
    }
    return Optional.empty();
  }

  /** Claims what Weir keeps in a run besides the dumps. */
  private static void claimRecords(Path run, TensorSet into) throws IOException {
    into.files.claim(run.resolve(".exchange"));
    Listing.matching(run, RECORD).forEach(file -> into.files.claim(file.path()));
    for (Map.Entry<Integer, Path> rank : DumpLayout.numbered(run, "rank").entrySet()) {
      into.files.scope(rank.getValue(), null, rank.getKey(), "");
      Listing.matching(rank.getValue(), RECORD).forEach(file -> into.files.claim(file.path()));
    }
  }

  private static boolean hasIndex(DumpLayout.Place place) {
    return Files.exists(place.folder().resolve(DumpLayout.INDEX));
  }

  private static void read(Path run, List<DumpLayout.Place> places, TensorSet into)
      throws IOException {
    claimRecords(run, into);
    readInfo(run.resolve(DumpLayout.INFO), into);
    boolean failed = hasFailed(run.resolve("run.json"));
    if (failed) {
      into.warnings.add(
          into.path + ": its program failed or was stopped, so later steps may be lacking");
    }
    Path info = run.resolve("run.json");
    if (Files.exists(info)
        && MalformedFileException.in(
            info, () -> "running".equals(Json.read(info).get("status").value()))) {
      into.warnings.add(
          into.path + ": the run has not come to its end, so ranks or steps may be lacking");
    }
    for (DumpLayout.Place place : places) {
      StoredStep step = StoredStep.read(place.folder(), failed);
      if (step.unfinished() != null) {
        into.warnings.add(into.path + ": " + place + " is unfinished: " + step.unfinished());
      }
      Path index = place.folder().resolve(DumpLayout.INDEX);
      into.files.claim(index);
      into.files.scope(place.folder(), place.step(), place.rank(), prefixOf(place));
      if (step.cut()) {
        into.addUnread(
            prefixOf(place) + "(rest of the step)",
            place.step(),
            place.rank(),
            new TensorEntry.Unreadable(place.folder(), "was not dumped", null, true));
      }
      var names = new HashSet<String>();
      for (IndexEntry entry : step.entries()) {
        if (!names.add(entry.name())) {
          throw new MalformedFileException(index, "lists `" + entry.name() + "` twice");
        }
        into.entries.add(entryOf(entry, place, into));
      }
    }
  }

  private static String prefixOf(DumpLayout.Place place) {
    return place.process() == 1 ? "" : "process" + place.process() + "/";
  }

  private static TensorEntry entryOf(IndexEntry entry, DumpLayout.Place place, TensorSet into)
      throws IOException {
    String prefix = prefixOf(place);
    long order = ((long) place.process() << PROCESS_SHIFT) + entry.order();
    TensorEntry.Content content =
        entry.file() == null
            ? new TensorEntry.Statistics(
                entry.type(), entry.shape(), Objects.requireNonNull(entry.statistics()))
            : elementsOf(entry, place.folder().resolve(entry.file()), into);
    return new TensorEntry(
        prefix + entry.name(),
        null,
        new TensorEntry.Place(place.step(), place.rank(), order),
        content,
        prefixed(entry.provenance(), prefix),
        entry.shard());
  }

  private static TensorEntry.Elements elementsOf(IndexEntry entry, Path file, TensorSet into)
      throws IOException {
    TensorFileContents contents = TensorFileFormats.read(file);
    // A file that holds more than its index says is also compared by its bytes.
    if (contents.members().size() == (entry.keyed() ? 2 : 1) && contents.skipped().isEmpty()) {
      into.files.claim(file);
    }
    return MalformedFileException.in(
        file,
        () -> {
          StoredTensor values = find(contents, entry.name());
          values =
              entry.type() == DataType.COMPLEX128
                  ? values.reinterpreted(entry.type(), entry.shape())
                  : values;
          if (values.type() != entry.type() || !values.shape().equals(entry.shape())) {
            throw new IllegalArgumentException(
                "holds %s, and its index says %s %s"
                    .formatted(values, entry.type(), entry.shape()));
          }
          return new TensorEntry.Elements(
              values, entry.keyed() ? find(contents, entry.name() + IndexEntry.KEYS) : null);
        });
  }

  private static StoredTensor find(TensorFileContents contents, String name) {
    for (TensorFileContents.Member member : contents.members()) {
      if (member instanceof TensorFileContents.Found found && found.name().equals(name)) {
        return found.tensor();
      }
    }
    throw new IllegalArgumentException("lacks `" + name + "`, which its index lists");
  }

  private static Provenance prefixed(Provenance known, String prefix) {
    Provenance.Producer by = known.producer();
    if (by == null || prefix.isEmpty()) {
      return known;
    }
    List<Provenance.Input> inputs =
        by.inputs().stream()
            .map(each -> new Provenance.Input(each.step(), prefix + each.name()))
            .toList();
    return known.by(
        new Provenance.Producer(
            by.name(), by.site(), by.traceLine(), inputs, by.otherInputs(), by.arguments()));
  }

  /** A program that is killed in its first step leaves none. */
  private static void readInfo(Path file, TensorSet into) throws IOException {
    if (Files.exists(file)) {
      MalformedFileException.in(
              file,
              () -> {
                Json info = Json.read(file);
                DumpLayout.requireVersion(info);
                return info.get("items").members();
              })
          .forEach(
              (key, item) -> {
                String list =
                    new String(
                            JsonWriter.line(Collections.singletonList(item.value())),
                            StandardCharsets.US_ASCII)
                        .strip();
                into.items.put(key, list.substring(1, list.length() - 1));
              });
    }
  }

  private static boolean hasFailed(Path file) throws IOException {
    return Files.exists(file)
        && MalformedFileException.in(
            file,
            () -> {
              Json info = Json.read(file);
              Json code = info.get("exit_code");
              return (!code.isNull() && code.number() != 0)
                  || String.valueOf(info.get("status").value()).matches("timed-out|interrupted");
            });
  }
}

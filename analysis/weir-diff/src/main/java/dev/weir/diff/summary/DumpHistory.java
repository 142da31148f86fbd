package dev.weir.diff.summary;

import dev.weir.dump.format.DumpLayout;
import dev.weir.dump.format.DumpLayout.StepFolder;
import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.NonFiniteFinder;
import dev.weir.dump.format.NonFiniteTensors;
import dev.weir.dump.format.Overview;
import dev.weir.dump.format.StoredStep;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One run's dump over its steps. It is read from the indexes, one step at a time.
 *
 * @param steps the figures of each step on each rank, in the order of the steps
 * @param nans the tensors that hold a NaN
 * @param nonFinite those, and the ones that hold an infinity that is not a mask's
 * @param gaps what the figures leave out, as sentences
 */
public record DumpHistory(
    List<StepFigures> steps,
    @Nullable NonFiniteTensors nans,
    @Nullable NonFiniteTensors nonFinite,
    List<String> gaps) {
  /**
   * Measures a run's dump; empty if it has none. The run's findings are valid without the dump, so
   * a step that cannot be read is only a gap.
   */
  public static Optional<DumpHistory> read(Path run) throws IOException {
    List<StepFolder> folders = Files.isDirectory(run) ? DumpLayout.stepFolders(run) : List.of();
    if (folders.isEmpty()) {
      return Optional.empty();
    }
    var collector = new Collector();
    folders.stream()
        .sorted(Comparator.comparingInt(StepFolder::step).thenComparingInt(StepFolder::rank))
        .forEach(collector::add);
    return Optional.of(collector.result());
  }

  private static final class Collector {
    private final List<StepFigures> steps = new ArrayList<>();
    private final List<String> gaps = new ArrayList<>();
    private final NonFiniteFinder nans = new NonFiniteFinder();
    private final NonFiniteFinder nonFinite = new NonFiniteFinder();

    void add(StepFolder folder) {
      try {
        StoredStep step = StoredStep.read(folder.folder(), false);
        var meter = new StepMeter(folder.folder());
        var figures = new StepFigures.Builder();
        for (IndexEntry entry : step.entries()) {
          Overview overview = meter.overviewOf(entry);
          if (overview != null) {
            figures.add(entry, overview, meter);
            note(nonFinite, folder, entry, overview);
            if (overview.nonFinite().nan() > 0) {
              note(nans, folder, entry, overview);
            }
          }
        }
        // A part of a step has smaller norms, which would look like a change in the model.
        if (step.unfinished() != null) {
          gaps.add(folder + " is not drawn, since it is unfinished: " + step.unfinished());
        } else {
          steps.add(figures.build(folder));
        }
      } catch (IOException failure) {
        gaps.add(folder + " cannot be read: " + failure.getMessage());
      }
    }

    DumpHistory result() {
      return new DumpHistory(
          steps, nans.result().orElse(null), nonFinite.result().orElse(null), gaps);
    }

    private static void note(
        NonFiniteFinder finder, StepFolder folder, IndexEntry entry, Overview overview) {
      finder.add(
          folder.step(),
          folder.rank(),
          folder.orderOf(entry),
          folder.namePrefix() + entry.name(),
          entry.provenance(),
          overview.nonFinite());
    }
  }
}

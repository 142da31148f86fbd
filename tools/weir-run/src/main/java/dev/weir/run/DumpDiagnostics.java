package dev.weir.run;

import dev.weir.base.rank.RankFormat;
import dev.weir.base.text.Units;
import dev.weir.diff.replica.ReplicaChecksums;
import dev.weir.dump.format.DumpLayout;
import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.NonFiniteFinder;
import dev.weir.dump.format.NonFiniteTensors;
import dev.weir.dump.format.Overview;
import dev.weir.dump.format.StoredStep;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.DriftCheck;
import dev.weir.results.run.RunDirectory;
import dev.weir.results.run.RunWarning;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.TreeSet;

/**
 * Reports which of the requested steps a run has dumped, and what stands out in them. It reads only
 * their indexes.
 */
final class DumpDiagnostics {
  private final NonFiniteFinder nonFinite = new NonFiniteFinder();
  private final RepeatedDumps repeats = new RepeatedDumps();
  private final ReplicaChecksums replicas = new ReplicaChecksums();
  private long tensors;

  void report(
      RunDirectory run,
      RunOptions options,
      boolean failed,
      List<RunWarning> warnings,
      List<String> notes) {
    var unfinished = new ArrayList<String>();
    var missingSteps = new TreeSet<>(options.dump().steps().toList());
    int requestedSteps = missingSteps.size();
    try {
      for (DumpLayout.StepFolder place :
          DumpLayout.stepFolders(run.root()).stream()
              .filter(each -> run.ownsRank(each.rank()))
              .toList()) {
        StoredStep step = StoredStep.scan(place.folder(), failed, entry -> add(place, entry));
        missingSteps.remove(place.step());
        if (step.unfinished() != null) {
          unfinished.add("the dump of " + place + " is unfinished: " + step.unfinished());
        }
      }
    } catch (IOException failure) {
      warnings.add(RunWarning.of("the dump cannot be read: " + failure.getMessage()));
      return;
    }
    if (!unfinished.isEmpty()) {
      warnings.add(
          RunWarning.of(
              unfinished.getFirst()
                  + (unfinished.size() == 1
                      ? ""
                      : "; so are " + (unfinished.size() - 1) + " more")));
    }
    int steps = requestedSteps - missingSteps.size();
    if (steps == 0) {
      warnings.add(
          new RunWarning(
              RunWarning.Topic.NOTHING_DUMPED,
              "no tensor was dumped: the program must reach step %s, %s"
                  .formatted(missingSteps.first(), options.hooks().dumpRequirements())));
      return;
    }
    notes.add(
        "dumped %s in %s%s"
            .formatted(
                Units.count(tensors, "tensor"),
                Units.count(steps, "step"),
                missingSteps.isEmpty()
                    ? ""
                    : ", and nothing in step "
                        + missingSteps.first()
                        + (missingSteps.size() > 1
                            ? " and " + (missingSteps.size() - 1) + " more"
                            : "")));
    repeats.note().ifPresent(notes::add);
    List<Integer> notDumped = replicas.ranksNotDumped().stream().filter(run::ownsRank).toList();
    if (!notDumped.isEmpty()) {
      notes.add(
          "the replicas on %s were not dumped, and so are not checked for drift"
              .formatted(RankFormat.brief(notDumped)));
    }
  }

  /** What {@link #report} found of NaNs and infinities. */
  Optional<NonFiniteTensors> nonFiniteTensors() {
    return nonFinite.result();
  }

  /** The replicas that drift apart among the ranks that {@link #report} covered. */
  CheckResults replicaDrift(RunDirectory run, RunOptions options) {
    return DriftCheck.of(run.root(), replicas, options.suppressions());
  }

  private void add(DumpLayout.StepFolder place, IndexEntry entry) {
    tensors += entry.provenance().isState() ? 0 : 1;
    repeats.add(place, entry);
    replicas.add(place, entry);
    Overview overview = entry.overview();
    nonFinite.add(
        place.step(),
        place.rank(),
        place.orderOf(entry),
        place.namePrefix() + entry.name(),
        entry.provenance(),
        overview == null ? null : overview.nonFinite());
  }
}

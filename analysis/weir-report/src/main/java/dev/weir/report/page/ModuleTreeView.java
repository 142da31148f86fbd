package dev.weir.report.page;

import dev.weir.base.text.Units;
import dev.weir.diff.message.DiffMessages;
import dev.weir.diff.result.Assessment.Phase;
import dev.weir.dump.format.Provenance;
import dev.weir.report.SourceLocator;
import dev.weir.report.diff.AssessedTensor;
import dev.weir.report.diff.AssessedTensor.Standing;
import dev.weir.report.diff.ModuleTree;
import dev.weir.report.diff.SiteFrames;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Draws a model as nested {@code details} elements, which are open down to the suspect. Of a large
 * model it lists the suspect's modules, and then the outermost ones that fit.
 */
final class ModuleTreeView {
  private static final int MAX_ROWS = 2_000;
  private static final int MAX_CHILDREN = 128;
  private static final int MAX_TENSORS = 128;

  /** Beside submodules, more tensors are grouped, so that the way to the suspect stays short. */
  private static final int MAX_LOOSE_TENSORS = 3;

  private static final int MAX_NAME_CHARS = 120;

  private final Markup page;
  private final SourceLocator sources;
  private final List<ModuleTree> roots;
  private final List<Phase> columns;
  private final boolean hasPhases;
  private final boolean hasExplained;
  private final Set<ModuleTree> listed = new HashSet<>();

  /** A module's input or a gradient is computed in another module than it belongs to. */
  private final List<ModuleTree> blamed;

  ModuleTreeView(
      Markup page,
      SourceLocator sources,
      List<AssessedTensor> tensors,
      @Nullable String blamedModule) {
    this.page = page;
    this.sources = sources;
    roots = ModuleTree.of(tensors);
    blamed = blamedModule == null ? List.of() : roots.getFirst().pathTo(blamedModule);
    columns =
        Arrays.stream(Phase.values())
            .filter(phase -> roots.stream().anyMatch(root -> root.worst(phase) != null))
            .toList();
    hasPhases = tensors.stream().anyMatch(each -> each.phase() != null);
    hasExplained = tensors.stream().anyMatch(each -> each.assessed() != null);
    chooseListed();
  }

  /** Whether there is any module to open. */
  boolean hasModules() {
    return !roots.getFirst().children().isEmpty();
  }

  void draw() {
    page.element(
        "div.tree",
        () -> {
          page.element(
              "div.row.head",
              () -> {
                page.textElement("span", "module or tensor");
                columns.forEach(phase -> page.textElement("b", title(phase)));
                if (hasExplained) {
                  page.textElement("b", "explained");
                }
              });
          roots.forEach(root -> module(root, root.equals(roots.getFirst())));
        });
  }

  private void chooseListed() {
    Deque<ModuleTree> queue = new ArrayDeque<>(roots);
    int rows = 0;
    while (!queue.isEmpty()) {
      ModuleTree module = queue.removeFirst();
      List<ModuleTree> children = shownChildren(module);
      int needed = children.size() + Math.min(MAX_TENSORS, module.tensors().size());
      if (rows + needed <= MAX_ROWS || module.standing() == Standing.FOCUS) {
        rows += needed;
        listed.add(module);
        for (ModuleTree child : children) {
          if (child.standing() == Standing.FOCUS) {
            queue.addFirst(child);
          } else {
            queue.addLast(child);
          }
        }
      }
    }
  }

  private void module(ModuleTree module, boolean open) {
    if (!listed.contains(module)) {
      page.element("div.row.closed", () -> moduleCells(module));
      return;
    }
    Runnable body =
        () -> {
          page.element("summary.row", () -> moduleCells(module));
          page.element("div", () -> contents(module));
        };
    if (open || module.standing() == Standing.FOCUS || blamed.contains(module)) {
      page.element("details", body, "open", "");
    } else {
      page.element("details", body);
    }
  }

  private void contents(ModuleTree module) {
    List<ModuleTree> children = shownChildren(module);
    children.forEach(child -> module(child, false));
    omitted(module.children().size() - children.size(), "more module");
    if (!children.isEmpty() && module.tensors().size() > MAX_LOOSE_TENSORS) {
      ModuleTree own = module.ownPart("(its own tensors)");
      listed.add(own);
      module(own, own.tensors().stream().anyMatch(ModuleTreeView::isSuspectOperator));
      return;
    }
    List<AssessedTensor> tensors = shownTensors(module.tensors());
    tensors.forEach(this::tensor);
    omitted(module.tensors().size() - tensors.size(), "more tensor");
  }

  private void omitted(int count, String noun) {
    if (count > 0) {
      page.textElement("p.facts", "and " + Units.groupedCount(count, noun));
    }
  }

  private void moduleCells(ModuleTree module) {
    page.element(
        "span",
        () -> {
          page.text(Markup.truncate(module.name(), MAX_NAME_CHARS));
          if (!listed.contains(module)) {
            page.textElement("small", Units.groupedCount(module.size(), "tensor") + ", not listed");
          }
        });
    for (Phase phase : columns) {
      AssessedTensor worst = module.worst(phase);
      cell(worst == null ? "" : figure(worst), module.standing(phase));
    }
    if (hasExplained) {
      page.shape("b");
    }
  }

  private void tensor(AssessedTensor tensor) {
    page.element(
        tensor.standing() == Standing.FOCUS ? "div.row.leaf.focus" : "div.row.leaf",
        () -> {
          page.element("span", () -> tensorName(tensor));
          for (Phase phase : columns) {
            boolean own = phase == ModuleTree.column(tensor);
            cell(own ? figure(tensor) : "", own ? tensor.standing() : Standing.EXPLAINED);
          }
          if (hasExplained) {
            double explained = tensor.explained();
            page.textElement(
                "b", explained > 0 && tensor.error() != 0 ? DiffMessages.number(explained) : "");
          }
        });
  }

  private void tensorName(AssessedTensor tensor) {
    String name = tensor.difference().name();
    String module = tensor.module();
    boolean prefixed = module != null && name.startsWith(module + ".");
    page.text(
        Markup.truncate(
            prefixed && module != null ? name.substring(module.length() + 1) : name,
            MAX_NAME_CHARS));
    Provenance.Producer producer = tensor.provenance().producer();
    if (tensor.provenance().isOperator() && producer != null && !producer.site().isEmpty()) {
      SiteFrames frames = SiteFrames.of(producer.site());
      String frame = (frames.library().isEmpty() ? frames.own() : frames.library()).getFirst();
      page.textElement(
          "small",
          Markup.truncate(SiteFrames.fileAndLine(frame), MAX_NAME_CHARS),
          "title",
          sources.line(frame).orElse(""));
    }
  }

  private void cell(String text, Standing standing) {
    page.textElement(
        switch (standing) {
          case EXPLAINED -> "b";
          case AFFECTED -> "b.affected";
          case UNEXPLAINED, FOCUS -> "b.unexplained";
        },
        text);
  }

  private String title(Phase phase) {
    if (!hasPhases) {
      return "error";
    }
    return phase == Phase.PARAMETERS ? "weights" : phase.name().toLowerCase(Locale.ROOT);
  }

  private static boolean isSuspectOperator(AssessedTensor tensor) {
    return tensor.provenance().isOperator() && tensor.standing() == Standing.UNEXPLAINED;
  }

  private static String figure(AssessedTensor tensor) {
    return Double.isFinite(tensor.error())
        ? DiffMessages.number(tensor.error())
        : tensor.difference().verdict().toString();
  }

  private static List<ModuleTree> shownChildren(ModuleTree module) {
    return worstInOrder(
        module.children(),
        Comparator.<ModuleTree, Standing>comparing(ModuleTree::standing)
            .thenComparingDouble(ModuleTree::severity),
        MAX_CHILDREN);
  }

  /** The tensors around the suspect, which show the jump; without it, the worst. */
  private static List<AssessedTensor> shownTensors(List<AssessedTensor> tensors) {
    int focus =
        IntStream.range(0, tensors.size())
            .filter(i -> tensors.get(i).standing() == Standing.FOCUS)
            .findFirst()
            .orElse(-1);
    if (focus < 0 || tensors.size() <= MAX_TENSORS) {
      return worstInOrder(tensors, AssessedTensor.BY_IMPORTANCE, MAX_TENSORS);
    }
    int from = Math.clamp(focus - MAX_TENSORS / 2, 0, tensors.size() - MAX_TENSORS);
    return tensors.subList(from, from + MAX_TENSORS);
  }

  private static <T> List<T> worstInOrder(Collection<T> items, Comparator<T> order, int limit) {
    Set<T> kept = Collections.newSetFromMap(new IdentityHashMap<>());
    items.stream().sorted(order.reversed()).limit(limit).forEach(kept::add);
    return items.stream().filter(kept::contains).toList();
  }
}

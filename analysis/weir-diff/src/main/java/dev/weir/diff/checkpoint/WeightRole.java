package dev.weir.diff.checkpoint;

import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * What the common naming schemes say a tensor is. Values cannot show that an export has exchanged
 * two tensors in every layer, so names must.
 */
enum WeightRole {
  QUERY(Group.ATTENTION, "w?q|query"),
  KEY(Group.ATTENTION, "w?k|key"),
  VALUE(Group.ATTENTION, "w?v|value"),
  ATTENTION_OUTPUT(Group.ATTENTION, "w?o|out proj|attn output"),
  GATE(Group.FEED_FORWARD, "gate|(feed forward|experts) w1"),
  UP(Group.FEED_FORWARD, "up proj|(ffn|mlp) up|(feed forward|experts) w3"),
  DOWN(Group.FEED_FORWARD, "down proj|(ffn|mlp) down|(feed forward|experts) w2"),
  FIRST_NORM(Group.NORM, "input layernorm|(?<!post )(attn|attention) norm"),
  SECOND_NORM(Group.NORM, "post attention layernorm|(?<!post )ffn norm"),
  EMBEDDING(Group.VOCABULARY, "embed tokens|token embd|(tok|word) embeddings|wte"),
  HEAD(Group.VOCABULARY, "lm head|^output(?= weight$)"),
  ENCODER(Group.STACK, "enc|encoder"),
  DECODER(Group.STACK, "dec|decoder"),
  WEIGHT(Group.LEAF, "(weight|kernel|gamma|(dense|conv\\w*|normalization)( \\d+)? vars 0)$"),
  BIAS(Group.LEAF, "(bias|beta|(dense|conv\\w*|normalization)( \\d+)? vars 1)$"),
  MEAN(Group.LEAF, "((running|moving) mean|normalization( \\d+)? vars 2)$"),
  VARIANCE(Group.LEAF, "((running|moving) var(iance)?|normalization( \\d+)? vars 3)$");

  /** A tensor has at most one role of each group. */
  enum Group {
    ATTENTION,
    FEED_FORWARD,
    NORM,
    VOCABULARY,
    STACK,
    LEAF
  }

  private static final Pattern SEPARATORS = Pattern.compile("[^a-z0-9]+");

  final Group group;

  private final Pattern words;

  WeightRole(Group group, String words) {
    this.group = group;
    this.words = Pattern.compile("\\b(" + words + ")\\b");
  }

  /** The roles in a name. One that has several of a group, as a fused weight does, has none. */
  static Set<WeightRole> of(String name) {
    String text = SEPARATORS.matcher(name.toLowerCase(Locale.ROOT)).replaceAll(" ");
    var byGroup = new EnumMap<Group, WeightRole>(Group.class);
    var fused = new HashSet<Group>();
    for (WeightRole role : values()) {
      if (role.words.matcher(text).find() && byGroup.put(role.group, role) != null) {
        fused.add(role.group);
      }
    }
    byGroup.keySet().removeAll(fused);
    Set<WeightRole> roles = EnumSet.noneOf(WeightRole.class);
    roles.addAll(byGroup.values());
    return roles;
  }

  /** Whether it tells a tensor from the others of its layer. */
  boolean isSpecific() {
    return group != Group.STACK && group != Group.LEAF;
  }
}

"""Holds the plans of imported models against Kylin's rules, applied here to every subset of the dimensions."""

import itertools
import json
import random
import unittest

import yaml

from tools.server import Site

COLUMNS = "ABCDEFG"
MANDATORY_ONLY = "kylin.cube.aggrgroup.is-mandatory-only-valid"
BASE_IS_VALID = "kylin.cube.aggrgroup.is-base-cuboid-always-valid"
COUNT, LOW, HIGH = 100000, 100001, 100002
FUNCTIONS = {COUNT: "COUNT", LOW: "MIN", HIGH: "MAX"}


def random_group(dice, dimensions):
    includes = dice.sample(dimensions, dice.randint(1, len(dimensions)))
    free = dice.sample(includes, len(includes))

    def take(count):
        return [free.pop() for _ in range(count)] if count <= len(free) else []

    rule = {"mandatory_dims": take(dice.choice([0, 0, 1, 2])), "hierarchy_dims": [], "joint_dims": []}
    for _ in range(dice.randint(0, 3)):
        if members := take(dice.randint(2, 3)):
            rule[dice.choice(["hierarchy_dims", "joint_dims"])].append(members)
    return {"includes": includes, "select_rule": {**rule, "dim_cap": dice.choice([None, None, 0, 1, 2, 3, 4])}}


def cuboids_of(group, *, mandatory_only, counts_columns, default_cap=None):
    rule = group["select_rule"]
    mandatory = set(rule["mandatory_dims"])
    units = [set(members) for members in rule["hierarchy_dims"] + rule["joint_dims"]]
    units += [{plain} for plain in set(group["includes"]).difference(mandatory, *units)]
    cap = rule["dim_cap"] or default_cap or len(COLUMNS)
    for size in range(1, len(group["includes"]) + 1):
        for held in map(frozenset, itertools.combinations(group["includes"], size)):
            if (
                (held >= mandatory if mandatory_only else held > mandatory)
                and all(held & set(own) == set(own[: len(held & set(own))]) for own in rule["hierarchy_dims"])
                and all(len(held & set(own)) in (0, len(own)) for own in rule["joint_dims"])
                and (size if counts_columns else sum(bool(held & unit) for unit in units)) <= cap
            ):
                yield held


class CuboidsTest(unittest.TestCase):
    def setUp(self):
        self.site = self.enterContext(Site())
        self.site.write("data/T.csv", ",".join(COLUMNS) + "\n" + ",".join("1" * len(COLUMNS)) + "\n")
        columns = [{"id": str(at), "name": name, "datatype": "int"} for at, name in enumerate(COLUMNS, 1)]
        self.write("table", "T", {"name": "T", "database": "DEFAULT", "columns": columns})

    def write(self, folder, name, item):
        self.site.write(f"dump/{folder}/{name}.json", json.dumps(item))

    def write_version_5(self, name, rule, properties=None):
        columns = [{"id": at, "column": f"T.{own}", "status": "DIMENSION"} for at, own in enumerate(COLUMNS)]
        parameters = [{"type": "column", "value": "T.A"}]
        measures = [
            {"id": number, "name": function, "function": {"expression": function, "parameters": parameters}}
            for number, function in FUNCTIONS.items()
        ]
        model = {"uuid": name, "alias": name, "fact_table": "DEFAULT.T"}
        self.write("model_desc", name, {**model, "all_named_columns": columns, "all_measures": measures})
        self.write("index_plan", name, {"uuid": name, "rule_based_index": rule, "override_properties": properties})

    def apply(self):
        """The imported models by name."""
        text = self.site.run("import-kylin", "dump", "--data", "data")
        self.site.write("kyanite.yaml", text)
        self.site.run("apply", "kyanite.yaml")
        return {model["name"]: model for model in yaml.safe_load(text)["models"]}

    def plan(self, model):
        """Each index as its dimensions' ids and its measures' names."""
        return {
            (frozenset(COLUMNS.index(name[-1]) for name in index["dimensions"]), frozenset(index["measures"]))
            for index in json.loads(self.site.run("plan", model, "--format", "json"))["indexes"]
        }

    def test_kylin_4(self):
        self.write("model_desc", "m", {"name": "m", "fact_table": "DEFAULT.T"})
        cases = {}
        for seed in range(40):
            dice = random.Random(seed)
            key = [f"T.{name}" for name in dice.sample(COLUMNS, dice.randint(2, len(COLUMNS)))]
            groups = [random_group(dice, key) for _ in range(dice.randint(0, 3))]
            setting = dice.choice([None, None, "false", "true"])
            cuboids = {
                cuboid
                for group in groups
                for cuboid in cuboids_of(group, mandatory_only=setting == "true", counts_columns=True)
            }
            banned = [cuboid for cuboid in sorted(cuboids, key=sorted) if dice.random() < 0.1]
            extra = [dice.sample(key, 2) for _ in range(dice.randint(0, 1))]
            cube = {
                "name": f"seed{seed}",
                "model_name": "m",
                "rowkey": {"rowkey_columns": [{"column": name} for name in key]},
                "aggregation_groups": groups,
                "cuboid_black_list": [int("".join(str(int(name in own)) for name in key), 2) for own in banned],
                "mandatory_dimension_set_list": extra,
                "override_kylin_properties": {MANDATORY_ONLY: setting} if setting else {},
            }
            self.write("cube_desc", cube["name"], cube)
            cases[cube["name"]] = (len(groups), cuboids.difference(banned) | set(map(frozenset, [key, *extra])))
        models = self.apply()
        for name, (groups, cuboids) in cases.items():
            expected = {(frozenset(COLUMNS.index(own[-1]) for own in cuboid), frozenset()) for cuboid in cuboids}
            self.assertEqual(self.plan(name), expected, name)
            self.assertEqual(len(models[name].get("aggregate_groups", [])), groups, name)
            self.assertLessEqual(len(models[name].get("indexes", [])), 2, name)

    def test_kylin_5(self):
        cases = {}
        for seed in range(40):
            dice = random.Random(seed)
            groups = [
                {**random_group(dice, range(len(COLUMNS))), "measures": dice.choice([[], [COUNT], [COUNT, LOW]])}
                for _ in range(dice.randint(1, 3))
            ]
            dimensions = sorted({at for group in groups for at in group["includes"]})
            cap, has_base = dice.choice([None, 0, 2, 3]), dice.random() < 0.7
            mandatory_only = not has_base or dice.random() < 0.7
            rule = {
                "dimensions": dimensions,
                "measures": list(FUNCTIONS),
                "aggregation_groups": groups,
                "global_dim_cap": cap,
                "base_layout_enabled": has_base,
                "scheduler_version": dice.choice([1, 2]),
            }
            self.write_version_5(f"seed{seed}", rule, None if mandatory_only else {MANDATORY_ONLY: "false"})
            expected = {(frozenset(dimensions), frozenset(FUNCTIONS.values()))} if has_base else set()
            for group in groups:
                measures = frozenset(FUNCTIONS[number] for number in group["measures"] or FUNCTIONS)
                cuboids = cuboids_of(group, mandatory_only=mandatory_only, counts_columns=False, default_cap=cap)
                expected |= {(cuboid, measures) for cuboid in cuboids}
            cases[f"seed{seed}"] = (len(groups), expected)
        models = self.apply()
        for name, (groups, expected) in cases.items():
            self.assertEqual(self.plan(name), expected, name)
            self.assertEqual(len(models[name]["aggregate_groups"]), groups, name)
            self.assertLessEqual(len(models[name].get("indexes", [])), 1, name)
            self.assertNotIn("excluded_indexes", models[name], name)

    def letters(self, rule, properties=None):
        self.write_version_5("m", rule, properties)
        self.apply()
        return sorted("".join(COLUMNS[at] for at in sorted(held)) for held, _ in self.plan("m"))

    def test_rules_that_overlap_are_written_out(self):
        group = {"includes": [0, 1, 2], "select_rule": {"hierarchy_dims": [[0, 1]], "joint_dims": [[1, 2]]}}
        rule = {"dimensions": [0, 1, 2], "aggregation_groups": [group], "scheduler_version": 2}
        self.assertEqual(self.letters(rule), ["A", "ABC", "BC"])
        self.assertEqual(self.letters({**rule, "scheduler_version": 1}), ["A", "ABC"])

    def test_the_property_removes_a_base_cuboid_that_a_group_yields(self):
        rule = {"dimensions": [0, 1], "aggregation_groups": [{"includes": [0, 1]}], "scheduler_version": 2}
        self.assertEqual(self.letters(rule, {BASE_IS_VALID: "false"}), ["A", "B"])

    def test_deleted_layouts_are_found_by_their_place(self):
        # The 7 masks are their own buckets among 16, so the places run C, B, BC, A, AC, AB, ABC.
        rule = {"dimensions": [0, 1, 2], "aggregation_groups": [{"includes": [0, 1, 2]}], "scheduler_version": 1}
        rule |= {"layout_id_mapping": [1, 10001, 20001, 30001, 40001, 50001, 60001], "layout_black_list": [1, 40001]}
        self.assertEqual(self.letters(rule), ["A", "AB", "ABC", "B", "BC"])
        self.assertEqual(len(self.letters({**rule, "layout_id_mapping": [1, 40001]})), 7)

    def test_a_group_above_the_default_limit_raises_it(self):
        names = [f"C{number}" for number in range(13)]
        self.write("table", "T", {"name": "T", "columns": [{"name": name, "datatype": "int"} for name in names]})
        self.write("model_desc", "m", {"name": "m", "fact_table": "DEFAULT.T"})
        key = {"rowkey_columns": [{"column": name} for name in names]}
        cube = {"name": "c", "model_name": "m", "rowkey": key, "aggregation_groups": [{"includes": names}]}
        self.write("cube_desc", "c", cube)
        model = yaml.safe_load(self.site.run("import-kylin", "dump"))["models"][0]
        self.assertEqual(model["settings"], {"max_indexes_per_group": 2**13 - 1})

"""Train and evaluate."""

from argparse import ArgumentParser, Namespace

from authorlab.utils.errors import UserError
lazy from authorlab.runs.launch import launch
lazy from authorlab.runs.planning import is_multirun, plan_jobs
lazy from authorlab.runs.show_config import format_config, print_info
lazy from authorlab.runs.summary import print_summary
lazy from authorlab.runs.sweep import raise_failures

INFO_TOPICS = ["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"]


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="such as dataset.path=posts.csv model=kdgea")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep, such as -m model=average,kdgea seed=0,1")
    parser.add_argument(
        "-c", "--cfg", nargs="?", const="job", choices=["job", "hydra", "all"], help="print the config and exit"
    )
    parser.add_argument("--resolve", action="store_true", help="with --cfg, resolve interpolations")
    parser.add_argument("-p", "--package", help="with --cfg, the node to print, such as model")
    parser.add_argument(
        "-i", "--info", nargs="?", const="all", choices=INFO_TOPICS, help="print Hydra's information and exit"
    )


def main(arguments: Namespace, evaluates: bool = True) -> None:
    """Run the command with the parsed `arguments`. Without `evaluates`, fit on all the data."""
    if (arguments.resolve or arguments.package) and not arguments.cfg:
        raise UserError("--resolve and --package go with --cfg")
    if arguments.cfg or arguments.info:
        _print_configs(arguments, evaluates)
        return
    directory, job_results = launch(arguments.overrides, arguments.multirun, evaluates)
    if any(job_result.results for job_result in job_results):
        print_summary(job_results)
        print(f"Saved in {directory}")
    raise_failures(job_results)


def _print_configs(arguments: Namespace, evaluates: bool) -> None:
    jobs = plan_jobs(arguments.overrides, arguments.multirun or is_multirun(arguments.overrides), evaluates)
    if arguments.info:
        print_info(jobs[0], arguments.info)
    else:
        documents = [format_config(job, arguments.cfg, arguments.package, arguments.resolve) for job in jobs]
        print("---\n".join(documents), end="")

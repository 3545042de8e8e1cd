import click

from apportion_cli.audit import audit
from apportion_cli.models import list_models
from apportion_cli.serve import serve
from apportion_cli.solve import solve
from apportion_cli.train import train


@click.group(
    commands=[solve, serve, audit, train, list_models], context_settings={"show_default": True}
)
@click.version_option(package_name="apportion")
def main() -> None:
    """Solve a batch of routing instances under one budget."""


if __name__ == "__main__":
    main()

"""A local trial is no rank of whatever launched hpt."""

import os

import pytest

from hpt_orchestrator.backends.local import environment

ALLOCATION = "SLURM_JOB_ID=7 SLURM_NPROCS=2 SLURM_NTASKS_PER_NODE=2 SLURM_CPUS_PER_TASK=4"
SLURM_TASK = "SLURM_NTASKS=2 SLURM_PROCID=1 SLURM_LOCALID=1 SLURM_NODEID=0 SLURM_STEP_ID=0"
TORCHRUN = "RANK=1 LOCAL_RANK=1 WORLD_SIZE=2 LOCAL_WORLD_SIZE=2 GROUP_RANK=1 TORCHELASTIC_RUN_ID=a"
JSRUN = "JSM_NAMESPACE_RANK=1 JSM_NAMESPACE_SIZE=2 JSM_NAMESPACE_LOCAL_RANK=1"


def variables(text):
    return dict(word.split("=") for word in text.split())


@pytest.mark.parametrize(
    ("withheld", "kept"),
    [
        (SLURM_TASK, ALLOCATION),
        (f"{TORCHRUN} TORCHELASTIC_USE_AGENT_STORE=True", "NCCL_DEBUG=INFO"),
        (
            "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_LOCAL_RANK=1 OMPI_MCA_ess=pmi",
            "OMPI_MCA_btl=tcp",
        ),
        ("PMI_RANK=1 PMI_SIZE=2 PMI_FD=6 MPI_LOCALRANKID=1", ""),
        ("PMIX_RANK=1 PMIX_NAMESPACE=a", "PMIX_MCA_gds=hash"),
        (JSRUN, "LSB_JOBID=7"),
        ("", "MASTER_ADDR=login1 PET_RDZV_BACKEND=c10d ROLE_NAME=mine"),
    ],
)
def test_launchers_variables_go_together_and_the_users_own_stay(monkeypatch, withheld, kept):
    monkeypatch.setattr(os, "environ", variables(f"{withheld} {kept}"))
    inherited = environment.inherited()
    del inherited["PATH"]
    assert inherited == variables(kept)


def test_trial_in_a_kubeflow_worker_meets_its_ranks_on_its_own_machine(monkeypatch):
    pod = "PET_NODE_RANK=1 PET_MASTER_ADDR=master-0 MASTER_ADDR=master-0 PET_RDZV_ENDPOINT=master-0"
    monkeypatch.setattr(os, "environ", variables(pod))
    inherited = environment.inherited()
    del inherited["PATH"]
    assert inherited == variables("PET_MASTER_ADDR=127.0.0.1 MASTER_ADDR=127.0.0.1")


def test_lightning_runs_alone_inside_slurm_torchrun_and_lsf(project):
    script = """
        import lightning_fabric, torch.distributed as dist
        fabric = lightning_fabric.Fabric(accelerator="cpu", devices=1, strategy="ddp")
        fabric.launch()
        hpt.report_metric("score", fabric.all_reduce(3.0, reduce_op="sum"))
        # A real group that has no CPU, as after a bare init_process_group() on GPUs.
        dist.destroy_process_group()
        dist.init_process_group("cuda:gloo", store=dist.HashStore(), rank=0, world_size=1)
        note(hpt._ranks._device(sys.modules["torch"], dist))
    """
    project.study(script)
    project.run(env=variables(f"{ALLOCATION} {SLURM_TASK} {TORCHRUN} {JSRUN} LSB_JOBID=7"))
    assert project.trials()[0].value == 3
    assert project.notes() == ["cuda"]

from tests.support.project import SampleProject, wait_for


def test_eight_projects_at_once_on_one_data_directory_finish_with_exact_ledgers(tmp_path):
    projects = [SampleProject(tmp_path / str(number)) for number in range(8)]
    for number, project in enumerate(projects, 1):
        project.configure(stories={"review": False}, limits={"max_tokens_per_story": 10})
        requests = [{"spend": number, "shell": "echo more >> work"}] * 25
        project.script(develop=[[{"wait_for": "all"}, *requests]])
        project.tallow("run", "--detach")
    wait_for(lambda: all(project.launches() for project in projects))
    for project in projects:
        project.release("all")
    for number, project in enumerate(projects, 1):
        status = project.wait_for_state("finished")
        assert status["usage"]["raw"] == project.billed()["input"] == 25 * number
        assert len(project.events("token-budget-exceeded")) == 1

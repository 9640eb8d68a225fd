"""Every use of Airflow's internals, and every difference between its releases."""
